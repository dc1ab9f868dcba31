# frozen_string_literal: true

module Drover
  # ActiveJobErrors notices the errors that retry_on and discard_on keep from the server.
  module ActiveJobErrors
    # Each event, and whether it puts the fault on the job itself.
    EVENTS = {"enqueue_retry" => false, "retry_stopped" => false, "discard" => true}.freeze

    # Keeps a cancelled job's error, whatever the job has made of it, from retry_on, discard_on and rescue_from.
    module Uncaught
      def rescue_with_handler(*)
        super unless RUNNER.backlog.current&.cancelled?
      end
    end

    def self.subscribe
      return unless defined?(::ActiveSupport::Notifications)

      require "active_support/lazy_load_hooks"
      ::ActiveSupport.on_load(:active_job) { prepend Uncaught }
      EVENTS.each do |event, permanent|
        ::ActiveSupport::Notifications.subscribe("#{event}.active_job") do |*, details|
          # A rescue_from block that calls retry_job passes no error. Outside one, nothing has failed.
          error = details[:error] || ($! if $!.is_a?(StandardError))
          job = RUNNER.backlog.current
          # A job that this one runs with perform_now has another id.
          job.rescued(error, permanent: permanent) if error.is_a?(Exception) && job&.payload&.include?(details[:job].job_id.to_s)
        end
      end
    end
  end
end
