# frozen_string_literal: true

module Drover
  # Journal tells the worker what happens, one line for each event.
  #
  # A job's start is in the pipe before the job runs, so after a crash the worker
  # knows what was running. That write is cheap because nobody waits on the pipe:
  # the worker reads it when it is woken, and on a slow timer.
  class Journal
    def initialize(pipe, wakeup)
      @pipe = pipe
      @wakeup = wakeup
      @lock = Mutex.new
      @unwritten = nil
      @unannounced = 0
    end

    # Keeps the end of a job, to go out with the start of the next.
    def defer(line)
      Forks.exit_child
      @lock.synchronize do
        append(line)
        @unannounced += 1
      end
    end

    # Wakes the worker once more jobs have ended than are waiting, which leaves time to fetch others.
    def write(line, waiting)
      @lock.synchronize do
        append(line) if line
        flush if @unwritten
        wake_worker if @unannounced > waiting
      end
    end

    # Writes at once, and wakes the worker.
    def announce(line)
      Forks.exit_any_child
      @lock.synchronize do
        append(line)
        flush
        wake_worker
      end
    end

    private

    def append(line)
      @unwritten = @unwritten ? @unwritten << line : +line
    end

    # Unlike write, write_nonblock keeps the interpreter lock, so threads do not switch for it.
    def flush
      written = @pipe.write_nonblock(@unwritten, exception: false)
      return @unwritten = nil if written == @unwritten.bytesize

      Thread.handle_interrupt(Object => :never) { flush_rest(written) }
    end

    def flush_rest(written)
      rest = @unwritten.b
      @unwritten = nil
      loop do
        rest = rest.byteslice(written, rest.bytesize) if written.is_a?(Integer)
        break if rest.empty?

        wake_worker
        IO.select(nil, [@pipe])
        written = @pipe.write_nonblock(rest, exception: false)
      end
    end

    def wake_worker
      @unannounced = 0
      @wakeup.write_nonblock("!", exception: false)
    end
  end
end
