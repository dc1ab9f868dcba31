# frozen_string_literal: true

module Drover
  # ResqueWorker extends the app's own Resque::Worker, one for each thread. What gems have
  # added to its steps still runs, while Drover does the fetching and keeps the books.
  module ResqueWorker
    # Takes the worker's entries in the registry, which Drover writes itself.
    class Registry
      def initialize
        @payload = nil
      end

      def register_worker(*)
      end

      def unregister_worker(*)
      end

      def set_worker_payload(_worker, payload)
        @payload = payload
      end

      def get_worker_payload(_worker)
        @payload
      end

      def worker_done_working(_worker)
        @payload = nil
      end

      def method_missing(name, *args, &block)
        Resque.redis.send(name, *args, &block)
      end

      def respond_to_missing?(name, _private)
        Resque.redis.respond_to?(name)
      end
    end

    def self.build
      Resque::Worker.new(*SETTINGS["lists"]).extend(self)
    end

    # Returns what the job raised, or nil.
    def attempt(job)
      @drover_error = nil
      work_one_job(job)
      @drover_error
    ensure
      data_store.worker_done_working(self)
    end

    # Fires queue_empty, if the worker has had a job since it last did.
    def rest
      state_change if respond_to?(:state_change)
      procline("Waiting for #{SETTINGS["lists"].join(",")}")
    end

    def data_store
      @drover_registry ||= Registry.new
    end

    def report_failed_job(_job, error)
      @drover_error = error
    end

    # A fork costs more than most jobs do, so it is for an app that expects one.
    def fork_per_job?
      ENV.key?("FORK_PER_JOB") ? ENV["FORK_PER_JOB"] != "false" : (Resque.before_fork + Resque.after_fork).any?
    end

    def paused?
      false
    end

    # A gem calls this to be rid of a process that has grown. As under Resque, that does nothing in a fork.
    def shutdown
      Server.stop if Forks.in_runner?
    end

    def shutdown?
      RUNNER.backlog.closed?
    end

    def register_signal_handlers
    end

    def start_heartbeat
    end

    def prune_dead_workers
    end

    private

    def perform_with_fork(job)
      run_hook(:before_fork, job)
      @drover_error = ResqueFork.run(job, at_exit: run_at_exit_hooks) do
        perform(job)
        @drover_error
      end
    end
  end
end
