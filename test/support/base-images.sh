#!/usr/bin/env bash
# Makes the tests' base images, once, in a store of their own. Remove its folder to start afresh.
set -euo pipefail
folder=$HOME/.cache/vitest-aec-tests
export CONTAINERS_STORAGE_CONF=$folder/storage.conf
mkdir -p "$folder"
cd "$folder"
[ -e ready-1 ] && exit
exec 9>lock
flock 9
[ -e ready-1 ] && exit

printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrootless_storage_path = "%s"\nrunroot = "%s"\n' \
  "$folder/store" "$folder/store" "/tmp/vitest-aec-tests-$UID" >storage.conf
# With no registry to search, a name that is not in the store fails without a connection.
echo 'unqualified-search-registries = []' >registries.conf
import() {
  podman import --quiet --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
    --change 'CMD ["/bin/sh"]' - "localhost/aec-test/$1:latest" 9>&-
}

rm -rf root
mkdir -p root/{bin,etc,home,lib,root,tmp,usr/bin,var/tmp}
cp -L /bin/busybox root/bin/
cp -L /lib/ld-musl-*.so.1 root/lib/
for name in $(/bin/busybox --list); do [ -e "root/bin/$name" ] || ln -s busybox "root/bin/$name"; done
ln -s ../../bin/busybox root/usr/bin/env
printf 'root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n' >root/etc/passwd
printf 'root:x:0:\nnogroup:x:65534:\n' >root/etc/group
chmod -R u=rwX,go=rX root
chmod 1777 root/tmp root/var/tmp
tar -c --owner=0 --group=0 -C root . | import musl
install -m 755 /bin/bash-static root/bin/bash
tar -c --owner=0 --group=0 -C root . | import tiny
rm -rf root

mmdebstrap --quiet --variant=minbase --include=python3,curl,procps \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' --aptopt='Acquire::Check-Valid-Until "false"' bookworm - 9>&- | import debian
touch ready-1
