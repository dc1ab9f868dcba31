# frozen_string_literal: true

module Drover
  module Server
    # Processing replaces two methods of Sidekiq::Processor before the app loads,
    # so that a gem which wraps them still works. Sidekiq's own dispatch does the rest.
    module Processing
      KEPT_LOCALS = %i[sidekiq_capsule sidekiq_tid].freeze
      REPORTS_PAYLOAD = VERSION < Gem::Version.new("6.5")

      # Sidekiq's default reloader makes a Proc for each job, which moves every frame around it to the heap.
      module NoReloader
        def self.call
          yield
        end
      end

      def self.install
        %i[process stats].each { |name| Sidekiq::Processor.send(:remove_method, name) }
        Sidekiq::Processor.include(self)
        Server.options[:reloader] = NoReloader
      end

      private

      def process(job)
        message = Sidekiq.load_json(job.payload)
        dispatch(message, job.queue_name, job.payload) do |instance|
          (CAPSULES ? config : Sidekiq).server_middleware.invoke(instance, message, job.queue_name) do
            execute_job(instance, message["args"])
          ensure
            Forks.exit_child # Before the middleware takes the child's end for the job's.
          end
        end
        job.acknowledge
      rescue Sidekiq::JobRetry::Skip
        job.acknowledge
      rescue Sidekiq::JobRetry::Handled => e
        job.acknowledge
        context = {context: "Job raised exception", job: message}
        context[:jobstr] = job.payload if REPORTS_PAYLOAD
        handle_exception(e.cause || e, context)
        forget_thread_locals
      rescue JSON::ParserError => e
        job.report(e, {action: "Dead"}) # Ruby allows less nesting than the worker does.
        handle_exception(e, {context: "Invalid JSON for job", jobstr: job.payload})
      end

      def stats(_payload, _queue)
        yield
      end

      # Sidekiq replaces a thread whose job failed, so what the job left on it never reaches the next.
      def forget_thread_locals
        thread = Thread.current
        (thread.keys - KEPT_LOCALS).each { |key| thread[key] = nil }
        thread.thread_variables.each { |key| thread.thread_variable_set(key, nil) }
        ActiveSupport::IsolatedExecutionState.clear if defined?(ActiveSupport::IsolatedExecutionState)
      end
    end

    # Accounting goes outside every gem's patch, so that each job ends exactly once whatever they do.
    module Accounting
      STARTED = []

      def start
        STARTED << true if STARTED.size < CONCURRENCY
        @retrier = Retrier.new
        super
      end

      # The worker interrupts the jobs, and Sidekiq must not do so again while they unwind.
      def kill(*)
      end

      private

      # Sidekiq replaces a thread that raises, but not one that is killed.
      def run
        catch(:drover_exiting) { super }
      ensure
        RUNNER.backlog.release_thread
        if Thread.current.status == "aborting" && !RUNNER.exiting?
          @thread = nil
          start
        end
      end

      def process(job)
        @retrier.job = job
        if job.earlier_error
          RUNNER.run_hooks(job, job.earlier_error)
          forget_thread_locals
        else
          super
        end
      rescue Exception => e
        unless job.outcome || job.interrupted?
          job.report(e, {})
          handle_exception(e, {context: "Internal exception!", jobstr: job.payload})
        end
      ensure
        RUNNER.finish(job)
      end
    end
  end
end
