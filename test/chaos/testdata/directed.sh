# The job sends its payload to the test's director, and obeys the answer.
exec 3<>"/dev/tcp/127.0.0.1/$DIRECTOR_PORT"
{ printf '%s ' $$ && cat && echo; } >&3
read -r order <&3
case $order in
  succeed) exit 0 ;;
  refuse) exit 65 ;;
  vanish) exit 9 ;;
  kill) kill -KILL $$ ;;
  fork) sleep 600 >/dev/null 2>&1 & ;;
esac
exit 1
