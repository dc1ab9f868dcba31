# frozen_string_literal: true

module Drover
  # ResqueFork runs a job in a child process, and brings back what it raised.
  module ResqueFork
    # A fork copies whatever another thread is in the middle of, such as a Redis transaction.
    # So the threads take turns in the app's code, and give theirs up while they wait for a child.
    TURN = Mutex.new
    # How long the pipe is read after the child has ended. A process that the job started may keep it open.
    READ_GRACE = 5

    @pid = nil

    class << self
      # Whether this process is a job's own fork, and not one that the job has made.
      def inside?
        @pid == Process.pid
      end

      def in_turn(worker)
        TURN.lock if worker.fork_per_job?
        yield
      ensure
        TURN.unlock if TURN.owned?
      end

      # The block runs in the child, and returns the job's error or nil. So does this.
      def run(stock, at_exit:, &attempt)
        reader, writer = IO.pipe.each(&:binmode)
        child = fork { in_child(stock, writer, at_exit, &attempt) }
        writer.close
        status, ending = out_of_turn { await(child, reader) }
        return adopt(stock, **ending) if ending

        Resque::DirtyExit.new("the job's process ended with #{status}") unless status.success?
      ensure
        [reader, writer].compact.each(&:close)
      end

      # An error can hold what Marshal cannot, so its essentials go with it.
      def pack(error)
        whole = begin
          Marshal.dump(error)
        rescue TypeError
          nil
        end
        [whole, error.class.ancestors.grep(Class).map(&:name).compact, error.message.to_s, error.backtrace]
      end

      private

      def out_of_turn
        TURN.unlock
        yield
      ensure
        Thread.handle_interrupt(Object => :never) { TURN.lock unless TURN.owned? }
      end

      def await(child, reader)
        reading = Thread.new { read(reader) }
        status = Process.wait2(child).last
        [status, reading.join(READ_GRACE)&.value]
      ensure
        kill(child) unless status # The job has timed out or been interrupted.
      end

      def in_child(stock, writer, at_exit)
        @pid = Process.pid
        rescued = nil
        RUNNER.backlog.current.define_singleton_method(:rescued) { |error, permanent:| rescued = [ResqueFork.pack(error), permanent] }
        error = yield
        Forks.exit_child(error) unless inside?
        hooks_ran = stock.instance_variable_get(:@failure_hooks_ran)
        Marshal.dump({error: error && pack(error), rescued: rescued, hooks_ran: hooks_ran, again: Copies.continues?(RUNNER.backlog.current)}, writer)
        writer.close
        [$stdout, $stderr].each(&:flush)
      ensure
        exit!($!.nil?) unless at_exit
      end

      def read(reader)
        Marshal.load(reader)
      rescue IOError, ArgumentError
        nil # The child died, or left by exit!, before it had said all.
      end

      def adopt(stock, error:, rescued:, hooks_ran:, again:)
        RUNNER.backlog.current.copy = :sequel if again
        stock.instance_variable_set(:@failure_hooks_ran, hooks_ran)
        RUNNER.backlog.current.rescued(unpack(*rescued.first), permanent: rescued.last) if rescued
        error && unpack(*error)
      end

      def unpack(whole, class_names, message, backtrace)
        Marshal.load(whole)
      rescue TypeError, ArgumentError, NameError
        error = Object.const_get(class_names.find { |name| Object.const_defined?(name) }).allocate
        %i[message to_s].each { |name| error.define_singleton_method(name) { message } }
        error.tap { error.set_backtrace(backtrace) }
      end

      def kill(child)
        Process.kill("KILL", child)
        Process.wait(child)
      rescue SystemCallError
        nil # It has just ended.
      end
    end
  end
end
