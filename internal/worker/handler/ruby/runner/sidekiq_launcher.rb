# frozen_string_literal: true

module Drover
  module Server
    class Fetch
      def initialize(_capsule = nil)
        @backlog = RUNNER.backlog
      end

      # Sidekiq would ask again for ever, and keep Ruby from exiting.
      def retrieve_work
        @backlog.take || (throw :drover_exiting if RUNNER.exiting?)
      end

      def bulk_requeue(*)
      end
    end

    class IdlePoller
      def start
      end

      def terminate
      end
    end

    # Launcher has Sidekiq's threads take their jobs from the worker.
    module Launcher
      RETRY_FOR = (VERSION >= Gem::Version.new("8.1.a")) ? "alone" : "andCount"

      def initialize(*)
        @retention = Retention.chosen
        Lists.adopt_for_launch
        OwnLists.prepare_capsules if CAPSULES
        Server.options[CAPSULES ? :fetch_class : :fetch] = CAPSULES ? Fetch : Fetch.new
        super
        Checks.fetch(Fetch)
        @own_manager = CAPSULES ? nil : OwnLists.manager
        managers.each { |manager| manager.extend(OwnLists::Manager) unless manager.capsule.name == "default" } if CAPSULES
        # Stock servers share out the polling among all the processes that are listed.
        @poller = IdlePoller.new unless SETTINGS["stockPromotion"]
        Server.settings.on(:quiet) { RUNNER.quieted }
      end
      ruby2_keywords :initialize if respond_to?(:ruby2_keywords, true)

      def run(*)
        super
        @own_manager&.start
        Checks.launched(Accounting::STARTED.size)
        RUNNER.start(maxRetries: Server.options[:max_retries]&.to_i, retryFor: RETRY_FOR, process: Sidekiq.load_json(to_json), **@retention)
      end
      ruby2_keywords :run if respond_to?(:ruby2_keywords, true)

      def quiet
        super
        @own_manager&.quiet
      end

      def stop
        RUNNER.terminating
        super
        @own_manager&.stop(nil)
      end

      private

      # The worker lists this process in Redis, and takes the signals that are left there. The rest of a beat remains.
      def ❤
        close_idle_connections(Server.options[:redis_idle_timeout])
        fire_event(:heartbeat)
        fire_event(:beat, oneshot: false) if Server.options[:lifecycle_events].key?(:beat)
      end

      def close_idle_connections(seconds)
        return unless seconds && Server.settings.respond_to?(:reap_idle_redis_connections)

        [config, *config.capsules.values].each { |owner| owner.local_redis_pool.reap(idle_seconds: seconds, &:close) }
      end

      def clear_heartbeat
      end
    end
  end
end
