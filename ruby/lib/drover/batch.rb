# frozen_string_literal: true

module Drover
  # Batch is a set of jobs that calls back when they have run. It has Sidekiq Pro's interface.
  # The worker counts the jobs, in the step that ends each one.
  class Batch
    class NoSuchBatch < StandardError; end

    # The batch takes no more members.
    class Immutable < StandardError; end

    # The batch of the running job, or nil. For a callback, that is the parent of the batch that called back.
    def self.current
      Member.current&.batch
    end

    # Makes a batch, which Redis knows of from the end of its first `jobs` block, or reopens one.
    def initialize(bid = nil)
      @draft = Draft.new(bid)
    end

    def bid = @draft.bid

    def parent_bid = @draft.parent_bid

    def description = @draft.description

    def callback_queue = @draft.callback_queue

    def autoflush = @draft.autoflush

    def description=(text)
      text = text&.to_s&.encode(Encoding::UTF_8)&.scrub
      Store.fill(@draft.key, description: text) if @draft.saved?
      @draft.description = text
    end

    def callback_queue=(name)
      raise ArgumentError, "a callback_queue needs a name" if name&.empty?

      @draft.callback_queue = name&.to_s
    end

    # Has `jobs` push whenever it holds so many, and keep no jids.
    def autoflush=(count)
      raise ArgumentError, "autoflush must be a positive Integer" unless count.nil? || (count.is_a?(Integer) && count.positive?)

      @draft.autoflush = count
    end

    # If the event has already happened, the callback is enqueued at once.
    def on(event, target, options = {})
      @draft.add_callback(CallbackRequest.new(event, target, options))
      self
    end

    # Makes members of the jobs that the block enqueues, and children of the batches that it fills. Returns the jobs' jids.
    def jobs(&block)
      raise ArgumentError, "jobs needs a block" unless block

      @draft.adopt unless @draft.saved?
      Filling.run(@draft, &block)
    end

    def status
      Status.new(Store.status(@draft.key), key: @draft.key)
    end

    def parent
      parent_bid && Batch.new(parent_bid)
    end

    # Whether the job is a member that has yet to succeed.
    def include?(jid)
      Store.change(@draft.key, "has", "jobs", jid) == 1
    end

    # The jobs still run, but the batch does not wait for them. Returns how many were members.
    def remove_jobs(*jids)
      jids.flatten.each_slice(Push::MOST_JOBS).sum { |some| Store.change(@draft.key, "remove", *some) }
    end

    # Makes valid_within_batch? false in all of the batch's jobs and its children's. They still run.
    def invalidate_all
      Store.change(@draft.key, "invalidate")
      nil
    end

    def valid?
      !status.invalidated?
    end
  end
end
