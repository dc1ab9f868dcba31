# frozen_string_literal: true

module Drover
  class Batch
    # Status says how far a batch had come when it was read. The counts are of its own jobs.
    class Status
      # Takes a batch's id, or the hash that a callback job is given as its first argument.
      def initialize(batch, key: nil)
        @fields = batch if batch.is_a?(Hash)
        @key = key || Store.key(@fields ? bid : batch.to_s)
        @fields ||= Store.status(@key)
      end

      def bid = @fields["id"]

      def parent_bid = @fields["parent_id"]

      def parent = parent_bid && Batch.new(parent_bid).status

      def description = @fields["description"]

      # "open", "running", "failed" or "succeeded".
      def state = @fields["state"]

      def total = @fields.dig("jobs", "total")

      # The jobs that have not succeeded, dead ones included.
      def pending = total - @fields.dig("jobs", "succeeded")

      # The jobs whose last run failed, dead ones included.
      def failures = @fields["jobs"].values_at("failing", "dead").sum

      def child_count = @fields.dig("children", "total")

      %w[created_at complete_at settled_at success_at death_at expires_at].each do |name|
        define_method(name) { @fields[name] && Time.at(0, @fields[name], :millisecond).utc }
      end

      # Apps call this in a loop, so it reads the batch again until it is true. A callback's status never changes.
      def complete?
        @fields = Store.status(@key) unless complete_at || @fields["event"]
        !complete_at.nil?
      end

      def dead? = !death_at.nil? && success_at.nil?

      def invalidated? = @fields.key?("invalidated") || @fields.key?("cancelled_by")

      # These two read the batch as it is now.
      def failed_jids = jids("failing") | dead_jids

      def dead_jids = jids("dead")

      # Waits until every job has run once.
      def poll(seconds = 1)
        sleep seconds until complete?
      end

      def join = poll(0.1)

      # The batch's jobs still run, and its parent no longer waits for it.
      def delete
        Store.change(@key, "delete")
        nil
      end

      def data
        {is_complete: !complete_at.nil?, bid:, parent_bid:, description:, total:, pending:, failures:, child_count:, created_at: created_at.to_f}
      end

      def to_json(...) = data.to_json(...)

      private

      def jids(state)
        Store.enum_for(:scan, "SSCAN", "#{@key}:jobs:#{state}").flat_map(&:itself).uniq
      end
    end
  end
end
