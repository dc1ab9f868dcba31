# Like resque-retry 1.8, this counts attempts in Redis, and keeps the latest count and whether it has had its turn in the class.
module Resque
  module Plugins
    module Retry
      def redis_retry_key(*args) = "attempts:#{args.join}"

      def before_perform_retry(*args)
        @on_failure_retry_hook_already_called = false
        @retry_attempt = Resque.redis.incr(redis_retry_key(*args))
      end

      def retry_criteria_valid?(*) = @retry_attempt.to_i < 2

      def on_failure_retry(error, *args)
        return if @on_failure_retry_hook_already_called

        note(retry_criteria_valid?(error, *args) ? "again" : "given up", *args)
        @on_failure_retry_hook_already_called = true
      end
    end
  end
end

class Retried
  extend Resque::Plugins::Retry

  def self.before_perform(*args) = before_perform_retry(*args)

  def self.after_perform(*) = nil

  def self.on_failure(*args) = on_failure_retry(*args)

  def self.perform(name)
    note "began", name
    (name == "running") ? sleep : exit!(1)
  end
end
