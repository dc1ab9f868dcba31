# frozen_string_literal: true

module Drover
  # ResqueFailure tells the app of a failed job. Its failure backend chooses the list for the
  # record, and the worker writes that in the step that ends the job.
  module ResqueFailure
    REDIS_BACKENDS = %w[Resque::Failure::Redis Resque::Failure::RedisMultiQueue].freeze

    # An interrupted job goes back to its list, so it has not failed. Nor has one whose child raises.
    module Interruptible
      def run_failure_hooks(error)
        Forks.exit_child(error) unless ResqueFork.inside?
        super unless RUNNER.backlog.current&.interrupted?
      end
    end

    module Recording
      def push_to_failed_queue(_record, list = :failed)
        lists = Thread.current[:drover_failed_lists]
        lists ? lists << list.to_s : super
      end
    end

    class << self
      def install
        Resque::Job.prepend(Interruptible)
        Resque::DataStore.prepend(Recording)
        Resque::Plugins::Retry.prepend(ResqueRetry) if defined?(Resque::Plugins::Retry)
      end

      def settle(job, stock, error)
        Forks.exit_child(error)
        Server.logger.error("#{stock.inspect} failed: #{error.inspect}")
        guard { stock.run_failure_hooks(error) } # Resque runs them only once.
        wishes = {backtrace: error.backtrace}
        return if job.ask(error, wishes).action == "Retry"

        choice = tell_backend(stock, error)
        job.report(error, wishes.merge(choice)) if choice
      end

      private

      # Returns the backend's wish, unless the record is for `failed`. It also is if the backend keeps none in Redis.
      def tell_backend(stock, error)
        lists = Thread.current[:drover_failed_lists] = []
        finished = guard do
          Resque::Failure.create(exception: error, worker: stock.worker, queue: stock.queue, payload: stock.payload)
          true
        end
        return {skipDead: true} if lists.empty? && finished && keeps_records?(Resque::Failure.backend)

        {failedList: lists.first} unless lists.empty? || lists.include?("failed")
      ensure
        Thread.current[:drover_failed_lists] = nil
      end

      def keeps_records?(backend)
        return backend.classes.to_a.any? { |kind| keeps_records?(kind) } if backend.respond_to?(:classes)

        (backend.ancestors.map(&:name) & REDIS_BACKENDS).any?
      end

      def guard
        yield
      rescue => e
        Server.logger.error("Reporting the failure raised #{e.inspect}")
        nil
      end
    end
  end
end
