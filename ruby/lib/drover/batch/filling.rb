# frozen_string_literal: true

module Drover
  class Batch
    # Filling is a `jobs` block, with those inside it. It keeps their jobs until the outermost ends, and
    # holds a batch open in Redis for as long as it takes more than one call to fill it and make its children.
    # Each batch here is a Draft.
    class Filling
      # `earlier` is how many of the filling's batches were there before the block began.
      Block = Struct.new(:batch, :jids, :autoflush, :earlier)

      class << self
        # Each fiber has its own.
        def current
          Thread.current[:drover_filling]
        end

        def run(batch, &block)
          return current.collect(batch, &block) if current
          return [].tap { yield } if defined?(Sidekiq::Testing) && (Sidekiq::Testing.fake? || Sidekiq::Testing.inline?)

          begin
            (Thread.current[:drover_filling] = new).complete(batch, &block)
          ensure
            Thread.current[:drover_filling] = nil
          end
        end
      end

      def initialize
        @name = SecureRandom.hex(12)
        @pool = Sidekiq.redis_pool
        @blocks = []
        # The batches that are not closed yet, by key, with each parent before its children.
        @batches = {}
        # Whether each of those that Redis may have open under this name was made here.
        @opened = {}
        @pushes = []
        @flushed = 0
      end

      def batch
        @blocks.last.batch
      end

      def holds?(batch)
        @batches[batch.key].equal?(batch)
      end

      def complete(batch, &)
        collect(batch, &).tap { flush }
      ensure
        give_up(@opened.keys)
      end

      # Runs a block, and forgets what it has added unless it reaches its end.
      def collect(batch)
        mark = @flushed + @pushes.size
        @blocks << Block.new(batch, batch.autoflush ? nil : [], batch.autoflush || @blocks.last&.autoflush, @batches.size)
        @batches[batch.key] ||= batch
        yield
        mark = nil
        @blocks.last.jids
      rescue Exception
        raised = true
        raise
      ensure
        ended = @blocks.pop
        losing = mark && @flushed + @pushes.size > mark
        roll_back(mark, ended.earlier) if mark
        # Pushing would be wrong after a timeout, which Ruby 3.1 throws, and saying nothing would lose the jobs of a `return`.
        if losing && !raised && Thread.current.status != "aborting"
          raise LocalJumpError, "the `jobs` block of batch #{batch.bid} was left by return, break or throw, so its jobs are not pushed: end it with `next`"
        end
      end

      # Takes the payloads that a Sidekiq client would have pushed.
      def add(payloads, pool)
        raise ArgumentError, "a job for another Redis pool cannot be in batch #{batch.bid}" unless pool.equal?(@pool)

        block = @blocks.last
        @blocks.each { |outer| outer.batch.suggest_list(payloads.first["queue"].to_s) }
        payloads.each do |payload|
          @pushes << Push.new(block.batch, payload)
          block.jids&.push(payload["jid"])
          flush if block.autoflush && @pushes.size >= block.autoflush
        end
      end

      private

      # Sends all that is held, and closes the batches whose blocks have ended.
      def flush
        pushes = @pushes.group_by(&:key)
        @flushed += @pushes.size
        @pushes = []
        unfinished = @blocks.to_h { |block| [block.batch.key, true] }
        parents = @batches.values.reject(&:saved?).to_h { |child| [child.parent_key, true] }
        @batches.each { |key, batch| send_jobs(batch, pushes.fetch(key, []), closing: !unfinished[key] && !parents[key]) }
        @opened.keys.reverse_each { |key| close(key) unless unfinished[key] }
        @batches.select! { |key, _| unfinished[key] }
        @blocks.each_with_index { |block, depth| block.earlier = @blocks.first(depth).uniq { |outer| outer.batch.key }.size }
      end

      def send_jobs(batch, pushes, closing:)
        # A member keeps its own batch from finishing, and a name that it left there when it was killed would do so for ever.
        filler = @name unless batch.member&.key == batch.key
        return if pushes.empty? && !batch.unsent? && (filler.nil? || (closing && !@opened.key?(batch.key)))

        @opened[batch.key] ||= !batch.saved? if filler
        slices = Push.slices(pushes)
        slices.each { |slice| batch.save(filler: filler, closing: closing && slice.equal?(slices.last), series: Push.series(slice)) }
        @opened.delete(batch.key) if closing
      end

      def close(key)
        Store.fill(key, filler: @name, closing: true)
        @opened.delete(key)
      end

      def roll_back(mark, earlier)
        @pushes.slice!([mark - @flushed, 0].max..)
        dropped = @batches.keys.drop(earlier)
        dropped.each { |key| @batches.delete(key) }
        give_up(dropped.select { |key| @opened.key?(key) })
      end

      # A new batch that lacks some of its jobs must not call back. An older one goes on as it would have.
      def give_up(keys)
        keys.reverse_each do |key|
          @opened.delete(key) ? Store.change(key, "abandon") : close(key)
        rescue NoSuchBatch, Immutable
          next
        rescue => e
          Sidekiq.logger.warn("Drover: batch #{Store.id(key)} is left open: #{e.message}")
        end
      end
    end
  end
end
