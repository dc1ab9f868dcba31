# frozen_string_literal: true

Drover::App.require_gem("resque", "the Queue's format needs the resque gem")

module Drover
  # Server runs Resque jobs on threads, as a Resque worker does with FORK_PER_JOB=false.
  module Server
    class Shutdown < Interrupt; end

    INTERRUPTION = Shutdown
    # The worker writes the failure record, so these backends would make a second one.
    REDIS_BACKENDS = %w[Resque::Failure::Redis Resque::Failure::RedisMultiQueue].freeze

    # An interrupted job goes back to its list, so it has not failed.
    module Interruptible
      def run_failure_hooks(error)
        super unless error.is_a?(Shutdown)
      end
    end

    class << self
      def run
        load_app
        Resque::Job.prepend(Interruptible)
        @worker = Resque::Worker.new(*SETTINGS["lists"])
        @worker.run_hook(:before_first_fork)
        stops = Thread::Queue.new
        %w[TERM INT QUIT].each { |signal| Signal.trap(signal) { stops << signal } }
        threads = Array.new(CONCURRENCY) { Thread.new { work } }
        RUNNER.start
        stops.pop
        quiet
        threads.each(&:join)
        @worker.run_hook(:worker_exit) if Resque.respond_to?(:worker_exit)
      end

      def quiet
        RUNNER.quieted
      end

      def stop
        Process.kill("TERM", Process.pid)
      end

      def mourn(job, error, _ran)
        settle(job, build(job), error)
      end

      private

      def load_app
        path = App.path || Dir.pwd
        raise App.missing if File.directory?(path) && !App.rails?(path)

        connect
        require File.directory?(path) ? "#{path}/config/environment.rb" : path
        # An app that sets Resque.redis and no namespace gets the default one.
        App.check_namespace(Resque.redis.namespace) unless Resque.redis.namespace.to_s == "resque"
        connect
      end

      def connect
        Resque.redis = Redis::Namespace.new(SETTINGS["prefix"], redis: Redis.new(App.redis_options))
      end

      def work
        while (job = RUNNER.backlog.take)
          process(job)
        end
      end

      def process(job)
        perform(job)
      rescue Exception => e
        job.report(e, {backtrace: e.backtrace}) unless job.outcome || job.interrupted
      ensure
        RUNNER.backlog.finish(job)
      end

      def perform(job)
        stock = build(job)
        begin
          stock.perform
          job.acknowledge
        rescue Exception => e
          settle(job, stock, e) unless job.interrupted
        end
      end

      def build(job)
        Resque::Job.new(job.queue_name, Resque.decode(job.payload)).tap { |stock| stock.worker = @worker }
      end

      def settle(job, stock, error)
        Resque.logger&.error("#{stock.inspect} failed: #{error.inspect}")
        guard { stock.run_failure_hooks(error) } # Resque runs them only once.
        wishes = {backtrace: error.backtrace}
        return job.report(error, wishes) if notifiers.empty?
        return if job.ask(error, wishes)["action"] == "Retry"

        notifiers.each { |backend| guard { backend.new(error, @worker, stock.queue, stock.payload).save } }
      end

      def notifiers
        backend = Resque::Failure.backend
        (backend.respond_to?(:classes) ? backend.classes : [backend]).reject { |kind| REDIS_BACKENDS.include?(kind.name) }
      end

      def guard
        yield
      rescue => e
        Resque.logger&.error("Reporting the failure raised #{e.inspect}")
      end
    end
  end
end
