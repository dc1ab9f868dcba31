# frozen_string_literal: true

require "monitor"

module Drover
  # ResqueRetry is prepended to resque-retry, which enqueues a job again from its failure hook.
  #
  # The gem keeps a job's attempt, and whether that hook has run, in the job's class, and sets both as the job starts.
  # Here another job may have used the class since, or the job has started in a fork or not at all.
  # The gem would then skip its hook, and its failure backend would drop the job as one that is being retried.
  module ResqueRetry
    STATE = Monitor.new

    def before_perform_retry(*)
      STATE.synchronize { super }
    end

    def on_failure_retry(_error, *args)
      STATE.synchronize do
        @on_failure_retry_hook_already_called = false # Resque itself runs a job's hooks only once.
        @retry_attempt = Resque.redis.get(redis_retry_key(*args)).to_i
        super
      end
    end

    def retry_criteria_valid?(error, *)
      return false if RUNNER.backlog.current&.cancelled? || error.is_a?(Expired) || error.is_a?(Crashed)

      super
    end
  end
end
