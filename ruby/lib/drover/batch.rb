# frozen_string_literal: true

require "securerandom"

module Drover
  # Batch is a set of jobs that calls back when they have run. It has Sidekiq Pro's interface.
  # The worker counts the jobs, in the step that ends each one.
  class Batch
    class NoSuchBatch < StandardError; end

    # The batch takes no more members.
    class Immutable < StandardError; end

    attr_reader :bid, :description, :autoflush, :callback_queue

    # The batch of the running job, or nil. For a callback, that is the parent of the batch that called back.
    def self.current
      Member.current&.batch
    end

    # Makes a batch, which Redis knows of from the end of its first `jobs` block, or reopens one.
    def initialize(bid = nil)
      @bid = bid ? bid.to_s : SecureRandom.hex(12)
      @key = Store.key(@bid)
      @member = Member.current
      @callbacks = []
      @saved = !bid.nil?
      if @saved
        found = status
        @description = found.description
        @parent_key = found.parent_bid && Store.key_beside(@key, found.parent_bid)
      else
        adopt
      end
    end

    def description=(text)
      text = text&.to_s&.encode(Encoding::UTF_8)&.scrub
      Store.fill(@key, description: text) if @saved
      @description = text
    end

    def callback_queue=(name)
      raise ArgumentError, "a callback_queue needs a name" if name&.empty?

      @callback_queue = name&.to_s
    end

    # Has `jobs` push whenever it holds so many, and keep no jids.
    def autoflush=(count)
      raise ArgumentError, "autoflush must be a positive Integer" unless count.nil? || (count.is_a?(Integer) && count.positive?)

      @autoflush = count
    end

    # If the event has already happened, the callback is enqueued at once.
    def on(event, target, options = {})
      @callbacks << Callback::Request.new(event, target, options)
      save if @saved && !Filling.current&.holds?(self)
      self
    end

    # Makes members of the jobs that the block enqueues, and children of the batches that it fills. Returns the jobs' jids.
    def jobs(&block)
      raise ArgumentError, "jobs needs a block" unless block

      adopt unless @saved
      Filling.run(self, &block)
    end

    def status
      Status.new(Store.status(@key), key: @key)
    end

    def parent_bid
      @parent_key && Store.id(@parent_key)
    end

    def parent
      parent_bid && Batch.new(parent_bid)
    end

    # Whether the job is a member that has yet to succeed.
    def include?(jid)
      Store.change(@key, "has", "jobs", jid) == 1
    end

    # The jobs still run, but the batch does not wait for them. Returns how many were members.
    def remove_jobs(*jids)
      jids.flatten.each_slice(Push::MOST_JOBS).sum { |some| Store.change(@key, "remove", *some) }
    end

    # Makes valid_within_batch? false in all of the batch's jobs and its children's. They still run.
    def invalidate_all
      Store.change(@key, "invalidate")
      nil
    end

    def valid?
      !status.invalidated?
    end

    # The rest is for the gem's own use.

    attr_reader :key, :parent_key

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

    private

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
