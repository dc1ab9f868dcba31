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
      @held = +""
      @unannounced = 0
    end

    # Keeps the end of a job, to go out with the start of the next.
    def hold(line)
      @lock.synchronize do
        @held << line
        @unannounced += 1
      end
    end

    # Rings once more jobs have ended than are waiting, which leaves time to fetch others.
    def write(line, waiting)
      @lock.synchronize do
        flush unless (@held << line).empty?
        ring if @unannounced > waiting
      end
    end

    def announce(line)
      @lock.synchronize do
        @held << line
        flush
        ring
      end
    end

    private

    # Unlike write, write_nonblock keeps the interpreter lock, so threads do not switch for it.
    def flush
      written = @pipe.write_nonblock(@held, exception: false)
      return @held.clear if written == @held.bytesize

      Thread.handle_interrupt(Object => :never) { flush_rest(written) }
    end

    def flush_rest(written)
      rest = @held.b
      @held.clear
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
