# Does the job of listen.cjs in a tenth of the time. It loads no module, so the numbers are Linux's own.
# Arguments: the number of the sendmsg call, and then "HEX:PORT" for each address.
my ($sendmsg, @addresses) = @ARGV;
my ($INET, $INET6, $STREAM, $NONBLOCK, $SOL_SOCKET, $SO_REUSEADDR, $SCM_RIGHTS, $BACKLOG) = (2, 10, 1, 2048, 1, 2, 1, 511);
open my $channel, '<&=', $ENV{NODE_CHANNEL_FD} or die "no channel to the launcher: $!\n";

for my $index (0 .. $#addresses) {
  my ($hex, $port) = split /:/, $addresses[$index];
  my $ip = pack 'H*', $hex;
  my $family = length $ip == 4 ? $INET : $INET6;
  my $address = pack $family == $INET ? 'S n a4 x8' : 'S n x4 a16 x4', $family, $port, $ip;
  my $server;
  # On a network that boxes share, an earlier one's connections may linger on the port.
  socket($server, $family, $STREAM | $NONBLOCK, 0) && setsockopt($server, $SOL_SOCKET, $SO_REUSEADDR, 1)
    && bind($server, $address) && listen($server, $BACKLOG)
    or die "cannot listen on port $port: $!\n";

  # What Node's process.send(index, server) writes, as a struct msghdr of a 64-bit system.
  my $text = qq({"cmd":"NODE_HANDLE","type":"net.Server","msg":$index}\n);
  my $data = pack 'P Q', $text, length $text;
  my $rights = pack 'Q i i i x4', 20, $SOL_SOCKET, $SCM_RIGHTS, fileno $server;
  my $message = pack 'x16 P Q P Q x8', $data, 1, $rights, length $rights;
  syscall($sendmsg + 0, fileno $channel, $message, 0) == length $text or die "cannot hand over port $port: $!\n";
  # Node drops unread messages once a channel has closed, so this waits for its receipt.
  readline($channel) =~ /NODE_HANDLE_ACK/ or die "the launcher did not take port $port\n";
}
