# frozen_string_literal: true

module Drover
  # Forks ends a forked child that comes back from the app's code into the
  # runner's, where it would answer for its parent and run its parent's jobs.
  module Forks
    MAIN_THREAD = Thread.main

    @pid = Process.pid

    # Makes this process the runner. It must be a fork of the main thread.
    def self.become_runner
      @pid = Process.pid
    end

    def self.in_runner?
      Process.pid == @pid
    end

    # For a job's thread, which becomes the main thread of a child. That shows without a system call.
    def self.exit_child(error = nil)
      leave(error || $!) unless Thread.main == MAIN_THREAD
    end

    # For any thread.
    def self.exit_any_child
      leave($!) unless in_runner?
    end

    # A child inherits the server's traps, which would pass the child's signals to the parent.
    def self.keep_traps_from_children
      %w[TERM INT QUIT TSTP].each do |name|
        servers = Signal.trap(name) do |number|
          next servers.call(number) if in_runner?

          Signal.trap(name, "DEFAULT")
          Process.kill(name, Process.pid)
        end
        Signal.trap(name, servers) unless servers.respond_to?(:call)
      end
    end

    # The at_exit handlers are the parent's.
    def self.leave(error)
      exit!(error.status) if error.is_a?(SystemExit)
      warn error.full_message(highlight: false) if error
    ensure
      exit!(error.nil?)
    end
    private_class_method :leave
  end
end
