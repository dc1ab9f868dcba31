# frozen_string_literal: true

require "uri"

module Drover
  module Server
    # QueueRedis points Sidekiq at the Queue's Redis, since jobs that enqueue jobs must reach the one that the worker reads.
    module QueueRedis
      class << self
        # What the app gave config.redis: options or, before Sidekiq 7, perhaps a pool.
        attr_accessor :own

        def namespace
          SETTINGS["prefix"].empty? ? {} : {namespace: SETTINGS["prefix"]}
        end

        # Records a finding unless stock Sidekiq would have used the Queue's Redis too.
        def check
          return compare("a pool of its own", own) if own.is_a?(ConnectionPool)

          App.check_namespace(own[:namespace]) if own[:namespace]
          return check_options(own) if own.values_at(:url, :host, :port, :path, :db, :sentinels).any?

          variable = [ENV["REDIS_PROVIDER"], "REDIS_URL"].compact.find { |name| !ENV[name].to_s.empty? }
          # The variable may be there only for a cache.
          check_options(own.merge(url: ENV[variable]), " in #{variable}") { |redis| redis.scard("queues") > 0 } if variable
        end

        private

        def check_options(options, source = nil, &has_jobs)
          shown = "a Redis#{source}"
          return if address(options) == address(App.redis_options)

          shown = "#{address(options)}#{source}"
          pool = Sidekiq::RedisConnection.create(options.merge(namespace, reconnect_attempts: 0))
          compare(shown, pool, &has_jobs)
          pool.shutdown(&:close)
        rescue => e
          OtherRedis.unknown(shown, e)
        end

        def compare(shown, pool, &has_jobs)
          Sidekiq.redis { |ours| pool.with { |theirs| OtherRedis.check(shown, ours, theirs, &has_jobs) } }
        end

        # Has no password, so it can be shown.
        def address(options)
          url = URI(options[:url].to_s)
          socket = options[:path] || (url.path if url.scheme == "unix")
          server = socket || "#{options[:host] || url.host || "localhost"}:#{options[:port] || url.port || 6379}"
          server = "#{options[:name] || url.host} behind Sentinel" if options[:sentinels]
          "database #{(options[:db] || url.path[%r{\A/(\d+)\z}, 1]).to_i} of #{server}"
        end
      end

      def redis=(given)
        pool = given.is_a?(ConnectionPool)
        options = pool ? {} : given.to_h.transform_keys(&:to_sym)
        # From Sidekiq 7, each call adds to the last.
        QueueRedis.own = pool ? given : (CAPSULES ? QueueRedis.own.to_h : {}).merge(options)
        super(App.redis_options(options).reject { |key, _| key == :namespace }.merge(QueueRedis.namespace))
      end

      # Sidekiq gives up its boot if this fails. A runner that restarts during an outage must not.
      def redis_info
        super
      rescue => e
        unreachable = e.class.ancestors.any? { |kind| kind.name&.end_with?("ConnectionError") } || e.message.start_with?("LOADING")
        raise unless unreachable && Accounting::STARTED.empty?

        Sidekiq.logger.warn("Waiting for Redis: #{e.message}")
        sleep 1
        retry
      end
    end
  end
end
