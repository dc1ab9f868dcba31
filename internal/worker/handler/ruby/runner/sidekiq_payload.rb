# frozen_string_literal: true

module Drover
  module Server
    # Payload corrects the hash that gems see of a job, where the stored one would mislead them. The stored one stays as it is.
    module Payload
      MILLISECONDS = VERSION >= Gem::Version.new("8.a")
      TIMES = %w[created_at enqueued_at failed_at retried_at].freeze
      # 1973 in milliseconds, and the year 5138 in seconds.
      LEAST_MILLIS = 100_000_000_000

      class << self
        # Gems choose the unit of time by Sidekiq's version, and the job may come from another version or from Drover.
        def load(json)
          message = Sidekiq.load_json(json)
          convert_times(message) unless message["enqueued_at"].is_a?(Integer) == MILLISECONDS
          hide_batch(message) if message["bid"] && defined?(Sidekiq::Batch)
          message
        end

        # Gems tell a job's last attempt by its `retry`, so that shows the limit that will really apply.
        def show_limit(message, outlook, own = message["retry"])
          return message unless outlook&.limited && own && own != 0

          stated = own.is_a?(Integer) || (message["retry_for"] && Launcher::RETRY_FOR == "alone")
          message["retry"] = outlook.retries if outlook.binding || !stated
          message
        end

        # Where the limit depends on the error or the time, it is known only once the job has failed.
        def show_verdict(message, final)
          return unless message["retry"]

          retried = message["retry_count"].is_a?(Integer) ? message["retry_count"] + 1 : 0
          limit = message["retry"].is_a?(Integer) ? message["retry"] : Server.options[:max_retries] || 25
          message["retry"] = final ? retried : [limit.to_i, retried + 1].max
        end

        private

        # Sidekiq Pro and sidekiq-batch would take the id of one of Drover's batches for one of theirs.
        def hide_batch(message)
          message.delete("bid") if Sidekiq::Batch.name != "Drover::Batch" && message[Copies::FIELD].to_s.end_with?(":#{message["bid"]}")
        end

        def convert_times(message)
          TIMES.each do |name|
            time = message[name]
            next unless time.is_a?(Numeric) && time.finite? && (time > LEAST_MILLIS) != MILLISECONDS

            message[name] = MILLISECONDS ? (time * 1000).round : time / 1000.0
          end
        end
      end
    end
  end
end
