# frozen_string_literal: true

module Drover
  module Server
    # Processing replaces two methods of Sidekiq::Processor before the app loads,
    # so that a gem which wraps them still works. Sidekiq's own dispatch does the rest.
    module Processing
      KEPT_LOCALS = %i[sidekiq_capsule sidekiq_tid].freeze

      # Sidekiq's default reloader makes a Proc for each job, which moves every frame around it to the heap.
      module NoReloader
        def self.call
          yield
        end
      end

      # Sidekiq's record of the running jobs, worked out when it is read so that a job pays nothing for it.
      module WorkState
        def dup
          started_at = Time.now.to_f - Process.clock_gettime(Process::CLOCK_MONOTONIC)
          RUNNER.backlog.running.each_with_object(super) do |(thread, job), state|
            run_at = job.started.zero? ? Time.now : started_at + job.started / 1e6
            state[thread[:sidekiq_tid]] = {queue: job.queue_name, payload: job.payload, run_at: run_at.to_i}
          end
        end

        def size
          super + RUNNER.backlog.running.size
        end
      end

      def self.install
        Sidekiq::Processor.send(:alias_method, :process_stock_work, :process)
        %i[process stats].each { |name| Sidekiq::Processor.send(:remove_method, name) }
        Sidekiq::Processor.include(self)
        Server.options[:reloader] = NoReloader
        Sidekiq::Processor.const_get(Sidekiq::Processor.const_defined?(:WORK_STATE) ? :WORK_STATE : :WORKER_STATE).extend(WorkState)
      end

      private

      def process(job)
        return process_stock_work(job) unless @for_worker

        message = Payload.load(job.payload)
        message = complete_bare(job, message) if message[Bare::MARK]
        return job.acknowledge unless message

        outlook = job.outlook
        Payload.show_limit(message, outlook) if outlook
        dispatch(message, job.queue_name, job.payload) do |instance|
          Payload.show_limit(message, outlook, Retrier.retry_option(instance.class, message)) if outlook && message["retry"].nil?
          (CAPSULES ? config : Sidekiq).server_middleware.invoke(instance, message, job.queue_name) do
            result = execute_job(instance, message["args"])
            job.performed = true
            result
          rescue Stop => e
            raise IN_MIDDLEWARE.fetch(e.class, TimedOut), e.message, e.backtrace
          ensure
            Forks.exit_child # Before the middleware takes the child's end for the job's.
            @retrier.show_forecast(instance.class, $!, message) if outlook&.varies && $! && !job.interrupted?
          end
        end
        job.acknowledge
      rescue Sidekiq::JobRetry::Handled => e
        job.acknowledge
        return if e.is_a?(Sidekiq::JobRetry::Skip) && job.outcome != "failed"

        @retrier.tell_error_handlers(e.cause || e, message)
        forget_thread_locals
      rescue JSON::ParserError => e
        job.report(e, {action: "Dead"}) # Ruby allows less nesting than the worker does.
        handle_exception(e, {context: "Invalid JSON for job", jobstr: job.payload})
      end

      def complete_bare(job, message)
        payload = @retrier.global(job.payload, job.queue_name) { Server.options[:reloader].call { Bare.for_sidekiq(job, message) } }
        payload && Payload.load(payload)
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

      # The processors of OwnLists are left as Sidekiq made them.
      def start
        @for_worker = (CAPSULES ? capsule.fetcher : @strategy).is_a?(Fetch)
        return super unless @for_worker

        STARTED << true if STARTED.size < CONCURRENCY
        @retrier = Retrier.new
        super
      end

      # The worker interrupts the jobs, and Sidekiq must not do so again while they unwind.
      def kill(*)
        super unless @for_worker
      end

      private

      # Sidekiq replaces a thread that raises, but not one that is killed.
      def run
        tid # The worker shows it beside each job.
        catch(:drover_exiting) { super }
      ensure
        RUNNER.backlog.release_thread if @for_worker
        if Thread.current.status == "aborting" && !RUNNER.exiting?
          @thread = nil
          start
        end
      end

      def process(job)
        return super unless @for_worker

        begin
          @retrier.job = job
          job.earlier_error ? run_earlier_hooks(job) : super
        rescue Exception => e
          report_internal_error(job, e) unless job.outcome || job.interrupted?
        ensure
          RUNNER.finish(job)
        end
      end

      def run_earlier_hooks(job)
        RUNNER.run_hooks(job, job.earlier_error)
        forget_thread_locals
      end

      def report_internal_error(job, error)
        job.report(error, {})
        handle_exception(error, {context: "Internal exception!", jobstr: job.payload})
      end
    end
  end
end
