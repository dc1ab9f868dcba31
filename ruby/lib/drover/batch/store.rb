# frozen_string_literal: true

require "digest/sha1"

module Drover
  class Batch
    # Store runs the scripts that the Go code does, on Sidekiq's Redis. Each script says what it takes.
    module Store
      SOURCES = File.expand_path("../../../../internal/redis", __dir__)
      SCRIPTS = %w[fill change status].to_h do |name|
        text = ["script/prelude", "script/batches", "batches/lua/#{name}"].map { |path| File.binread("#{SOURCES}/#{path}.lua") }.join
        [name, [Digest::SHA1.hexdigest(text), text].freeze]
      end.freeze
      ID = /\A[\w-]{1,64}\z/
      REFUSALS = {
        "missing" => [NoSuchBatch, "or its parent does not exist, or has expired"],
        "finished" => [Immutable, "or its parent has finished. From outside a batch, add all its jobs within one `jobs` block"],
        "cancelled" => [Immutable, "or its parent has been cancelled"],
        "abandoned" => [Immutable, "or its parent was given up before it was closed"],
        "repeated" => [Immutable, "is not made, since another run of this job has already succeeded"],
        "deep" => [ArgumentError, "is nested more than 100 deep"],
        "wordy" => [ArgumentError, "has a description of more than 1,000 bytes"]
      }.freeze
      SCAN_COUNT = 500

      class << self
        # What redis-namespace puts before Sidekiq's keys.
        def prefix
          Sidekiq.redis { |redis| redis.respond_to?(:full_namespace) ? "#{redis.full_namespace}:" : "" }
        end

        # What the keys of the batches that are made here start with.
        def home
          "#{prefix}drover:v1:sidekiq:"
        end

        # The running job's own batch may have been made in another format, or under another prefix.
        def key(bid)
          raise NoSuchBatch, "#{bid.inspect} is not the id of a batch" unless ID.match?(bid)

          member = Member.current
          (member&.bid == bid) ? member.key : "#{home}batch:#{bid}"
        end

        def id(key)
          key.rpartition(":").last
        end

        # The batches of one tree have one home.
        def key_beside(key, bid)
          key.delete_suffix(id(key)) + bid
        end

        def fill(key, creating: false, parent_id: nil, description: nil, owner: nil, filler: nil, closing: false, callbacks: [], series: [])
          reply = run("fill", key, creating ? 1 : 0, parent_id.to_s, description.to_s, owner.to_s, filler.to_s, closing ? 1 : 0,
            callbacks.size, *callbacks.flatten(1), series.size, *series.flatten(1))
          error, reason = REFUSALS[reply]
          raise error, "batch #{id(key)} #{reason}" if error
        end

        def change(key, *words)
          run("change", key, *words).tap { |result| raise missing(key) if result.negative? }
        end

        # Returns the fields of each batch that exists.
        def statuses(keys)
          run("status", *keys).reject(&:empty?).map { |json| Sidekiq.load_json(json) }
        end

        def status(key)
          statuses([key]).first || raise(missing(key))
        end

        # Yields the replies of SSCAN or ZSCAN, which may repeat a member.
        def scan(command, key)
          cursor = "0"
          loop do
            cursor, found = call(command, key, cursor, "COUNT", SCAN_COUNT)
            yield found
            break if cursor == "0"
          end
        end

        # Every key here has its prefix already.
        def call(*command)
          Sidekiq.redis do |redis|
            redis = redis.redis while redis.respond_to?(:full_namespace)
            redis.call(*command)
          end
        end

        private

        def run(name, *arguments)
          digest, text = SCRIPTS.fetch(name)
          call("EVALSHA", digest, 0, *arguments)
        rescue => e
          raise unless e.message.start_with?("NOSCRIPT")

          call("EVAL", text, 0, *arguments)
        end

        def missing(key)
          NoSuchBatch.new("batch #{id(key)} does not exist, or has expired")
        end
      end
    end
  end
end
