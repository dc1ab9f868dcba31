# frozen_string_literal: true

module Drover
  class Batch
    # CallbackRequest is a callback that the app has asked for. Its id keeps a repeated call to Redis from adding it twice.
    class CallbackRequest
      EVENTS = %w[success death complete settled].freeze
      TARGET = /\A(?<class_name>(?:::)?[A-Z][\w:]*)(?:(?<kind>[#.])(?<method>\w+[!?]?))?\z/

      # batches.lua fills these in. JSON cannot hold them, so no option is taken for one.
      STATUS_BLANK = "\x01"
      SECONDS_BLANK = "\x02"
      MILLISECONDS_BLANK = "\x03"

      def initialize(event, target, options)
        @event = event.to_s
        raise ArgumentError, "a batch has no event #{event.inspect}, only #{EVENTS.join(", ")}" unless EVENTS.include?(@event)

        @target = name_of(target)
        @class_name = TARGET.match(@target)&.[](:class_name)
        raise ArgumentError, "a callback must be a named class or \"Class#method\", not #{target.inspect}" unless @class_name

        @id = SecureRandom.hex(12)
        @arguments = Sidekiq.dump_json([@target, options])
      end

      # Returns what fill.lua takes. `wrapped` has logs, metrics and rules see the app's class.
      def words(list, parent_key)
        fields = {"class" => Callback.name, "wrapped" => @class_name, "queue" => list, "retry" => true, "jid" => @id, "created_at" => Push.now}
        Member.enrol(fields, "callbacks", parent_key) if parent_key
        time = Push::MILLISECONDS ? MILLISECONDS_BLANK : SECONDS_BLANK
        payload = %(#{Sidekiq.dump_json(fields).chop},"enqueued_at":#{time},"args":[#{STATUS_BLANK},#{@arguments[1..]}})
        prefix = Store.prefix
        [@event, @id, "LPUSH", "#{prefix}queue:#{list}", payload, "#{prefix}queues", list, "#{prefix}schedule"]
      end

      private

      def name_of(target)
        return target.to_s if target.is_a?(Module) || target.is_a?(String)
        return target.class.name.to_s if target.respond_to?("on_#{@event}") && target.instance_variables.empty?

        raise ArgumentError, "a callback runs on a new instance, in another process: pass its class, and put its data in the options"
      end
    end
  end
end
