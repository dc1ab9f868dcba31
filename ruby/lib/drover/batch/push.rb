# frozen_string_literal: true

module Drover
  class Batch
    # Push is one job that waits to be sent to Redis as a member.
    class Push
      # What one call to Redis holds at most, unless a single job is larger.
      MOST_JOBS = 1_000
      MOST_BYTES = 1 << 20
      # The worker reads no larger payload, so it could not count the job.
      MAX_PAYLOAD_BYTES = (32 << 20) - 1_024
      MILLISECONDS = Gem::Version.new(Sidekiq::VERSION) >= Gem::Version.new("8.a")

      class << self
        # Returns at least one slice.
        def slices(pushes)
          bytes = 0
          pushes.each_with_object([[]]) do |push, slices|
            if slices.last.size == MOST_JOBS || bytes >= MOST_BYTES
              slices << []
              bytes = 0
            end
            slices.last << push
            bytes += push.json.bytesize
          end
        end

        # Returns fill.lua's series of jobs, which store them as Sidekiq's client does.
        def series(pushes)
          prefix = Store.prefix
          later, due = pushes.partition(&:at)
          enqueued_at = %(,"enqueued_at":#{now}})
          due.group_by(&:list).map do |list, some|
            payloads = some.map { |push| push.json.chop << enqueued_at }
            one_series(prefix, some, ["LPUSH", "#{prefix}queue:#{list}", *payloads], ["SADD", "#{prefix}queues", list])
          end + later.group_by(&:list).map do |_, some|
            one_series(prefix, some, ["ZADD", "#{prefix}schedule", *some.flat_map { |push| [push.at.to_f, push.json] }])
          end
        end

        # The time, in the unit of this Sidekiq's payloads. Ruby is slow to parse a Float with more digits.
        def now
          millis = Process.clock_gettime(Process::CLOCK_REALTIME, :millisecond)
          MILLISECONDS ? millis : millis / 1000.0
        end

        private

        def one_series(prefix, pushes, *writes)
          ["#{prefix}queue:#{pushes.first.list}", pushes.size, *pushes.map(&:jid), writes.size, *writes.flat_map { |words| [words.size, *words] }]
        end
      end

      attr_reader :key, :jid, :list, :at, :json

      def initialize(batch, payload)
        @key = batch.key
        @jid = payload["jid"].to_s
        @list = -payload["queue"].to_s
        @at = payload["at"]
        raise ArgumentError, "the jid of a job in a batch must be one word, not #{@jid.inspect}" unless @jid.match?(/\A\S+\z/)

        @json = Sidekiq.dump_json(Member.enrol(payload.except("at", "enqueued_at"), "jobs", @key, batch.bid))
        raise ArgumentError, "a #{payload["class"]} job has #{@json.bytesize} bytes, and the limit is 32 MiB" if @json.bytesize > MAX_PAYLOAD_BYTES
      end
    end
  end
end
