# The ways in which a job can end, for both servers. The app defines note and wait_for.
require "fiddle"

def in_helper_thread(&work)
  Thread.new do
    Thread.current.abort_on_exception = true
    Thread.current.report_on_exception = false
    work.call
  end
  sleep
end

def signal_self(name)
  Process.kill(name, Process.pid)
  sleep
end

# The parent fails once its child is gone.
def in_child
  return yield unless (child = fork)

  Process.wait(child)
  raise IOError, "child #{$?.exitstatus}"
end

# Holds the interpreter lock until something opens the named pipe for writing.
def lock_interpreter(fifo)
  Fiddle::Function.new(Fiddle.dlopen(nil)["open"], [Fiddle::TYPE_VOIDP, Fiddle::TYPE_INT], Fiddle::TYPE_INT, need_gvl: true).call(fifo, 0)
end

def end_by(how, argument = nil)
  case how
  when "return" then note "ran", argument
  when "wait" then wait_for argument
  when "lock" then lock_interpreter(argument)
  when "spin"
    note "ran", argument
    stop = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + 0.1
    nil while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < stop
  when "wait, and raise when cut"
    begin
      note "waiting"
      sleep
    ensure
      raise IOError, "closed stream"
    end

  when "exit" then exit
  when "abort" then abort
  when "kill main" then Thread.main.kill
  when "Interrupt" then raise Interrupt
  when "Shutdown" then raise Drover::Server::INTERRUPTION
  when "Thread.exit" then Thread.exit
  when "Thread.kill" then Thread.new(Thread.current, &:kill).then { sleep }
  when "throw" then throw :nowhere
  when "throw past the server" then throw :outside
  when "recursion" then end_by(how)
  when "kill idle threads" then (Thread.list - [Thread.current]).select { |thread| thread[:slot] }.each(&:kill).each(&:join)
  when "mark thread" then (Thread.current[:slot] = true) && wait_for(argument)

  when "child returns" then in_child {}
  when "child raises" then in_child { raise KeyError, "in the child", [] }
  when "child gets TERM" then in_child { signal_self("TERM") }
  when "child exits" then in_child { exit 3 }

  when "exit!" then exit!(0)
  when "exec" then exec "sleep", "600"
  when "daemon" then Process.daemon(true, true)
  when "helper raises" then in_helper_thread { raise IOError, "helper broke", [] }
  when "helper exits" then in_helper_thread { exit }
  when "helper interrupts" then in_helper_thread { raise Interrupt }
  when "kill reader" then Thread.list.find { |thread| thread.name == "drover.commands" }.kill && sleep
  when "HUP", "TERM", "INT", "KILL", "TSTP" then signal_self(how)
  else raise ArgumentError, how
  end
end
