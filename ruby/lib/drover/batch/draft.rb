# frozen_string_literal: true

require "securerandom"

module Drover
  class Batch
    # Draft is a batch as this process has it, with all that Redis has yet to be told.
    class Draft
      attr_reader :bid, :key, :parent_key
      attr_accessor :description, :autoflush, :callback_queue

      # With an id, it reads a batch that exists.
      def initialize(bid)
        @bid = bid ? bid.to_s : SecureRandom.hex(12)
        @key = Store.key(@bid)
        @member = Member.current
        @callbacks = []
        @saved = !bid.nil?
        if @saved
          found = Status.new(Store.status(@key), key: @key)
          @description = found.description
          @parent_key = found.parent_bid && Store.key_beside(@key, found.parent_bid)
        else
          adopt
        end
      end

      def parent_bid
        @parent_key && Store.id(@parent_key)
      end

      def add_callback(request)
        @callbacks << request
        save if @saved && !Filling.current&.holds?(self)
      end

      def saved?
        @saved
      end

      # Whether Redis has yet to hear of the batch, or of one of its callbacks.
      def unsent?
        !@saved || @callbacks.any?
      end

      # The job on whose behalf the batch is filled. A thread that the job started does not know it.
      def member
        Member.current || @member
      end

      # Callbacks go where the jobs do, since a Queue may not serve the default list.
      def suggest_list(name)
        @list ||= name
      end

      # Makes one call to Redis, which also has whatever Redis has yet to be told of the batch.
      def save(**step)
        callbacks = @callbacks.dup
        list = @callback_queue || @list || member&.list || Callback.get_sidekiq_options["queue"].to_s
        step.merge!(creating: true, parent_id: parent_bid, description: @description) unless @saved
        Store.fill(@key, owner: member&.membership, callbacks: callbacks.map { |request| request.words(list, @parent_key) }, **step)
        @saved = true
        callbacks.each { |request| @callbacks.delete(request) }
      end

      # A new batch is the child of the one in whose block it is made or first filled.
      def adopt
        filling = Filling.current
        return if @parent_key || filling.nil? || filling.holds?(self)

        parent = filling.batch
        @parent_key = parent.key
        @key = Store.key_beside(@parent_key, @bid)
        @member ||= parent.member
      end
    end
  end
end
