# frozen_string_literal: true

module Drover
  module Server
    # Checks record Findings about an app that relies on something the runner would bypass.
    module Checks
      GEM_DIRECTORY = File.dirname(Sidekiq::CLI.instance_method(:run).source_location.first)
      NATIVE = "Use the native handler, which runs Sidekiq's own server"

      class << self
        def version
          unless Gem::Requirement.new(">= 6.4", "< 9.a").satisfied_by?(VERSION)
            raise Refusal, "Sidekiq #{VERSION} is not in the supported range, 6.4 to 8. #{NATIVE}"
          end
          return if SETTINGS["prefix"].empty?
          raise Refusal, "the Queue has a redis.prefix, and Sidekiq #{VERSION} has no namespaces. Remove the prefix" if CAPSULES

          App.require_gem("redis/namespace", "the Queue's redis.prefix needs the redis-namespace gem")
        end

        # For an app that has loaded.
        def app
          QueueRedis.check
          started_app
          concurrency
          unserved_lists
        end

        # What the app's :startup hooks may have changed.
        def started_app
          fetching unless Throttles.check
          promotion unless SETTINGS["stockPromotion"]
          patches(Sidekiq::JobRetry).each { |patch| refuse(patch) }
          capsules if CAPSULES
        end

        def fetch(expected)
          chosen = Server.options[CAPSULES ? :fetch_class : :fetch]
          chosen = chosen.class unless chosen.nil? || chosen.is_a?(Module)
          refuse("the app fetches jobs with #{chosen}") if chosen && chosen != expected
        end

        def launched(threads)
          refuse("the app replaces how Sidekiq launches its threads") if threads < CONCURRENCY
        end

        private

        def refuse(reason, remedy = NATIVE)
          Findings.refuse("#{reason}, so the ruby handler cannot run it", remedy)
        end

        def fetching
          fetch(Sidekiq::BasicFetch)
          [Sidekiq::BasicFetch, Sidekiq::BasicFetch::UnitOfWork].each do |bypassed|
            patches(bypassed, %i[retrieve_work queues_cmd acknowledge queue_name]).each { |patch| refuse(patch) }
          end
        end

        # A patch counts if it replaces or wraps a method that Sidekiq defines.
        def patches(bypassed, names = nil)
          defined = bypassed.instance_methods(false) + bypassed.private_instance_methods(false)
          (names ? defined & names : defined).map do |name|
            file, = bypassed.instance_method(name).source_location
            "#{file} changes #{bypassed}##{name}" if file && !file.start_with?(GEM_DIRECTORY)
          end.compact
        end

        def promotion
          promoter = Server.options[:scheduled_enq]
          causes = patches(Sidekiq::Scheduled::Enq, %i[enqueue_jobs])
          causes << "the app promotes scheduled jobs with #{promoter}" if promoter && promoter != Sidekiq::Scheduled::Enq
          remedy = "Set redis.promotion to None on every Queue of this Redis, and minReplicas to 1 or more, so that the app's own poller runs"
          causes.each { |cause| refuse(cause, remedy) }
        end

        # A capsule is a limit on its lists, which holds as long as the Queue stays within it.
        def capsules
          default = Server.options.default_capsule
          Server.options.capsules.each_value do |capsule|
            next if capsule == default || capsule.queues.none? { |list| Lists.served?(list) && !OwnLists.named_after_host?(list) }

            if capsule.concurrency < CONCURRENCY
              Findings.refuse("the capsule #{capsule.name} limits its lists to #{capsule.concurrency} at a time, and the " \
                "Queue's concurrency is #{CONCURRENCY}", "Give those lists a Queue of their own, or use the native handler")
            end
            refuse("the capsule #{capsule.name} has middleware of its own") if middleware(capsule) != middleware(default)
          end
        end

        def middleware(capsule)
          [capsule.server_middleware, capsule.client_middleware].map { |chain| chain.map(&:klass) }
        end

        # Unlike sidekiq.yml, the app's code would have outranked -c.
        def concurrency
          own = CAPSULES ? Server.options.concurrency : Server.options[:concurrency]
          return if own == CONCURRENCY

          Findings.warn("the app's code sets Sidekiq's concurrency to #{own}, and the Queue's #{CONCURRENCY} outranks it",
            "Set worker.concurrency to what the app can take")
        end

        def unserved_lists
          unserved = Lists.asked.reject { |list| Lists.served?(list) || OwnLists.named_after_host?(list) }
          return if unserved.empty? || Lists.asked == ["default"]

          Findings.warn("the app's Sidekiq settings name lists that this Queue does not serve: #{unserved.join(", ")}",
            "Add them to the queues of this Queue or another")
        end
      end
    end
  end
end
