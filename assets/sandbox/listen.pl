# What listen.cjs does, in a tenth of the time: for IPv4 on 64-bit Linux, where the system has Perl.
# It loads no module, so the constants are Linux's own numbers. The line is how Node's IPC announces a server.
my ($sendmsg, $addresses) = @ARGV;
my ($AF_INET, $SOCK_STREAM, $SOL_SOCKET, $SCM_RIGHTS) = (2, 1, 1, 1);
open(my $channel, '<&=', $ENV{NODE_CHANNEL_FD}) or die "no channel: $!\n";
my $index = 0;
while ($addresses =~ /"host":"([\d.]+)","port":(\d+)/g) {
  my ($host, $port) = ($1, $2);
  socket(my $server, $AF_INET, $SOCK_STREAM, 0) or die "socket: $!\n";
  bind($server, pack('S n C4 x8', $AF_INET, $port, split(/\./, $host))) or die "cannot listen on $host:$port: $!\n";
  listen($server, 511) or die "listen: $!\n";
  my $line = '{"cmd":"NODE_HANDLE","type":"net.Server","msg":' . $index++ . "}\n";
  my $iovec = pack('P Q', $line, length $line);
  my $control = pack('Q i i i x4', 20, $SOL_SOCKET, $SCM_RIGHTS, fileno $server);
  my $header = pack('x16 P Q P Q x8', $iovec, 1, $control, length $control);
  syscall($sendmsg + 0, fileno $channel, $header, 0) > 0 or die "sendmsg: $!\n";
  # Node drops the sockets that it has not read by the time that the channel closes.
  readline($channel) =~ /_ACK/ or die "the launcher did not take $host:$port\n";
}
