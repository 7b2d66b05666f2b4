# Stands in for `systemctl --user` and `loginctl`, as their manuals describe them. Its state is in $HOME/manager.
# A file named `absent` there makes it a machine with no user manager, and `no-linger` one that refuses lingering.
state=$HOME/manager program=$1 verb= unit=
shift
echo "$program $*" >>"$state/calls"
fail() { echo "$1" >&2; exit 1; }

case "$program $* " in systemctl*" --user "* | loginctl*) ;; *) fail "Only the user's manager may be used" ;; esac
[ ! -e "$state/absent" ] || fail "Failed to connect to bus: No medium found"
for word; do
  case $word in --*) ;; *) if [ "$verb" ]; then unit=$word; else verb=$word; fi ;; esac
done
file=$HOME/.config/systemd/user/$unit
case $verb in enable | disable | start | restart) [ -e "$file" ] || fail "Unit $unit not found." ;; esac
pid=$(cat "$state/$unit.pid" 2>/dev/null)
[ "$pid" ] && grep -qs ') [^Z]' "/proc/$pid/stat" || pid=0

case $verb in
daemon-reload) ;;
enable) : >"$state/$unit.enabled" ;;
disable) rm -f "$state/$unit.enabled" ;;
start | restart)
  if [ $verb = restart ] && [ $pid != 0 ]; then
    kill $pid
    while grep -qs ') [^Z]' "/proc/$pid/stat"; do sleep 0.1; done
    pid=0
  fi
  [ $pid != 0 ] || "$NODE" "${0%/*}/service-start.js" "$file" "$state/journal" >"$state/$unit.pid"
  ;;
stop) [ $pid = 0 ] || kill $pid ;;
show)
  echo "MainPID=$pid"
  if [ $pid = 0 ]; then printf 'ActiveState=inactive\nSubState=dead\n'; else printf 'ActiveState=active\nSubState=running\n'; fi
  ;;
show-user) if [ -e "$state/linger" ]; then echo Linger=yes; else echo Linger=no; fi ;;
enable-linger) if [ -e "$state/no-linger" ]; then fail "Could not enable linger: Access denied"; else : >"$state/linger"; fi ;;
*) fail "Unknown command verb $verb." ;;
esac
