# frozen_string_literal: true

module Drover
  module Server
    # Forking stops Sidekiq's command once the app has loaded. Each fork goes on from there, so it
    # has its own signal traps, identity and :startup, as a server that had booted alone would.
    module Forking
      # Sidekiq keeps these for the life of a process, and the app may have asked for them as it loaded.
      IDENTITY = %i[@@identity @@process_nonce].freeze

      private

      def boot_application
        super
        Server.settings.redis_info # Waits for Redis.
        Checks.app
        Parent.serve { close_redis }
        forget_identity
        # Sidekiq Enterprise has this event.
        fire_event(:fork, reraise: true) if Server.options[:lifecycle_events].key?(:fork)
      end

      def close_redis
        owners = CAPSULES ? [Server.settings, *Server.settings.capsules.values] : [Sidekiq]
        owners.map { |owner| owner.instance_variable_get(:@redis) }.compact.each { |pool| pool.reload(&:close) if pool.respond_to?(:reload) }
      end

      def forget_identity
        owner = method(:identity).owner
        (owner.class_variables & IDENTITY).each { |name| owner.remove_class_variable(name) }
      end
    end
  end
end
