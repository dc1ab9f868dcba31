# frozen_string_literal: true

module Drover
  # Journal tells the worker what happens, one line for each event.
  #
  # A job's start is in the pipe before the job runs, so after a crash the worker
  # knows what was running. That write is cheap because nobody waits on the pipe:
  # the worker reads it when the bell rings, and on a slow timer.
  class Journal
    def initialize(pipe, bell)
      @pipe = pipe
      @bell = bell
      @lock = Mutex.new
      @held = nil
      @unannounced = 0
    end

    # Keeps the end of a job, to go out with the start of the next.
    def hold(line)
      @lock.synchronize do
        append(line)
        @unannounced += 1
      end
    end

    # Rings once more jobs have ended than are waiting, which leaves time to fetch others.
    def write(line, waiting)
      @lock.synchronize do
        append(line) if line
        flush if @held
        ring if @unannounced > waiting
      end
    end

    def announce(line)
      @lock.synchronize do
        append(line)
        flush
        ring
      end
    end

    private

    def append(line)
      @held = @held ? @held << line : +line
    end

    # Unlike write, write_nonblock keeps the interpreter lock, so threads do not switch for it.
    def flush
      written = @pipe.write_nonblock(@held, exception: false)
      return @held = nil if written == @held.bytesize

      Thread.handle_interrupt(Object => :never) { flush_rest(written) }
    end

    def flush_rest(written)
      rest = @held.b
      @held = nil
      loop do
        rest = rest.byteslice(written, rest.bytesize) if written.is_a?(Integer)
        break if rest.empty?

        ring
        IO.select(nil, [@pipe])
        written = @pipe.write_nonblock(rest, exception: false)
      end
    end

    def ring
      @unannounced = 0
      @bell.write_nonblock("!", exception: false)
    end
  end
end
