# frozen_string_literal: true

require "socket"
Drover.import("connections")

module Drover
  # Parent is the process that has loaded the app, and forks a runner whenever the worker asks.
  module Parent
    # Sidekiq would warm up each runner again, which moves objects and so unshares their pages.
    module Warm
      def warmup
        true
      end
    end

    class << self
      # Returns only in a fork, which is then a runner. The block closes the server's own connections.
      def serve
        yield
        Connections.close_databases
        flush_files
        check_threads
        Findings.enforce
        warm_up
        requests = UNIXSocket.for_fd(COMMANDS.fileno).tap { |socket| socket.autoclose = false }
        RUNNER.journal.announce("ready #{Process.pid}\n")
        nil until fork_runner(next_pipes(requests))
      end

      private

      # Each runner would write again what the app has left in a buffer.
      def flush_files
        ObjectSpace.each_object(File) do |file|
          file.flush
        rescue IOError, SystemCallError
          nil # It is closed, or the app will meet the same error.
        end
      end

      # Rails marks the threads that it starts again after a fork. Timeout starts its own when it is needed.
      def check_threads
        left = Thread.list.reject { |thread| thread == Thread.main || thread.thread_variable_get(:fork_safe) || thread.name&.match?(/\A(Gem::)?Timeout\b/) }
        return if left.empty?

        Findings.warn("the app starts threads as it loads, and a forked process does not have them: #{left.map(&:inspect).join(", ")}",
          "Start those that jobs depend on in Sidekiq's :startup hook, or Resque's before_first_fork")
      end

      # The collector writes to young objects, so they are made old while their pages are not yet shared.
      def warm_up
        return if ENV["RUBY_DISABLE_WARMUP"] == "1"
        return 3.times { GC.start } unless Process.respond_to?(:warmup)

        Process.warmup
        Process.singleton_class.prepend(Warm)
      end

      def next_pipes(requests)
        _, _, _, control = requests.recvmsg(1, 0, nil, scm_rights: true)
        control ? control.unix_rights : exit!(1) # The worker is gone.
      end

      # Returns true in the fork.
      def fork_runner(pipes)
        connections = Connections.open
        pid = try_fork
        if pid.nil?
          become_runner(pipes, connections)
        else
          pipes.each(&:close)
          follow(pid) if pid
        end
        pid.nil?
      end

      def try_fork
        parent = Process.pid
        fork
      rescue SystemCallError => e
        raise unless Process.pid == parent # One of the app's hooks has failed in the fork.

        RUNNER.journal.announce("forked 0 #{e.message.lines.first.chomp}\n")
        false
      end

      def become_runner(pipes, connections)
        Process.setpgid(0, 0)
        Forks.become_runner
        RUNNER.connect(*pipes)
        Connections.cut(connections)
      end

      def follow(pid)
        lead_group(pid)
        RUNNER.journal.announce("forked 0 #{pid}\n")
        Thread.new { RUNNER.journal.announce("exited #{pid} #{status_of(pid)}\n") }
      end

      # The worker kills a runner by its group, perhaps before the runner has had a turn to make it.
      def lead_group(pid)
        Process.setpgid(pid, pid)
      rescue SystemCallError
        nil # It has ended already.
      end

      def status_of(pid)
        Process.wait2(pid).last.to_s.delete_prefix("pid #{pid} ")
      rescue Errno::ECHILD
        "exited" # The app has taken the status.
      end
    end
  end
end
