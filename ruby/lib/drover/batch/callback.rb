# frozen_string_literal: true

module Drover
  class Batch
    # Callback is the job that calls a batch's callback. Its payload has the status as it was at the event.
    class Callback
      include Sidekiq::Job

      def perform(fields, target, options = {})
        parts = CallbackRequest::TARGET.match(target)
        receiver = Object.const_get(parts[:class_name])
        receiver = receiver.new unless parts[:kind] == "."
        receiver.public_send(parts[:method] || "on_#{fields["event"]}", Status.new(fields), options)
      end
    end
  end
end
