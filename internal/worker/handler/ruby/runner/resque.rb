# frozen_string_literal: true

Drover::App.require_gem("resque", "the Queue's format needs the resque gem")

module Drover
  # Server runs Resque jobs on threads, as a Resque worker does with FORK_PER_JOB=false.
  module Server
    class Shutdown < Interrupt; end

    INTERRUPTION = Shutdown
    # The worker writes the failure record, so these backends would make a second one.
    REDIS_BACKENDS = %w[Resque::Failure::Redis Resque::Failure::RedisMultiQueue].freeze

    # An interrupted job goes back to its list, so it has not failed. Nor has one whose child raises.
    module Interruptible
      def run_failure_hooks(error)
        Forks.exit_child(error)
        super unless RUNNER.backlog.current&.interrupted?
      end
    end

    class << self
      def run
        load_app
        Resque::Job.prepend(Interruptible)
        @worker = Resque::Worker.new(*SETTINGS["lists"])
        @worker.run_hook(:before_first_fork)
        signals = Thread::Queue.new
        %w[TERM INT QUIT TSTP].each { |signal| Signal.trap(signal) { signals << signal } }
        @ended_threads = Thread::Queue.new
        CONCURRENCY.times { start_thread }
        RUNNER.start
        quiet while signals.pop == "TSTP"
        RUNNER.terminating
        quiet
        CONCURRENCY.times { @ended_threads.pop }
        @worker.run_hook(:worker_exit) if Resque.respond_to?(:worker_exit)
      end

      def quiet
        RUNNER.quieted
      end

      def stop
        Process.kill("TERM", Process.pid)
      end

      def dump_threads
        Thread.list.each { |thread| warn "#{thread.inspect}\n#{thread.backtrace&.join("\n")}" }
      end

      def logger
        Resque.logger
      end

      def run_hooks(job, error)
        settle(job, build(job), error)
      end

      def load_app
        path = App.path || Dir.pwd
        raise App.missing if File.directory?(path) && !App.rails?(path)

        connect
        require File.directory?(path) ? "#{path}/config/environment.rb" : path
        # An app that sets Resque.redis and no namespace gets the default one.
        App.check_namespace(Resque.redis.namespace) unless Resque.redis.namespace.to_s == "resque"
        connect
      end

      private

      def connect
        Resque.redis = Redis::Namespace.new(SETTINGS["prefix"], redis: Redis.new(App.redis_options))
      end

      # A thread that ends before the backlog closes, as when a job kills it, starts another.
      def start_thread
        Thread.new do
          while (job = RUNNER.backlog.take)
            process(job)
          end
        ensure
          RUNNER.backlog.release_thread
          (RUNNER.backlog.closed? || RUNNER.exiting?) ? @ended_threads << true : start_thread
        end
      end

      def process(job)
        job.earlier_error ? RUNNER.run_hooks(job, job.earlier_error) : perform(job)
      rescue Exception => e
        job.report(e, {backtrace: e.backtrace}) unless job.outcome || job.interrupted?
      ensure
        RUNNER.finish(job)
      end

      def perform(job)
        stock = build(job)
        begin
          stock.perform
          job.acknowledge
        rescue Exception => e
          settle(job, stock, e) unless job.interrupted?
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
        return if job.ask(error, wishes).action == "Retry"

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
