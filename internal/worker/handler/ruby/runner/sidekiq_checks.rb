# frozen_string_literal: true

module Drover
  module Server
    # Checks stop the boot of an app that relies on something the runner would bypass.
    module Checks
      GEM_DIRECTORY = File.dirname(Sidekiq::CLI.instance_method(:run).source_location.first)

      class << self
        def version
          refuse("Sidekiq #{VERSION} is not in the supported range, 6.4 to 8") unless
            Gem::Requirement.new(">= 6.4", "< 9.a").satisfied_by?(VERSION)
          return if SETTINGS["prefix"].empty?
          raise Refusal, "the Queue has a redis.prefix, and Sidekiq #{VERSION} has no namespaces" if CAPSULES

          App.require_gem("redis/namespace", "the Queue's redis.prefix needs the redis-namespace gem")
        end

        def app
          fetch(Sidekiq::BasicFetch)
          promoter = Server.options[:scheduled_enq]
          refuse("the app promotes scheduled jobs with #{promoter}") if promoter && promoter != Sidekiq::Scheduled::Enq
          [Sidekiq::BasicFetch, Sidekiq::BasicFetch::UnitOfWork, Sidekiq::JobRetry].each { |bypassed| unpatched(bypassed) }
          capsules if CAPSULES
          warn_of_unserved_lists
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

        def refuse(reason)
          raise Refusal, "#{reason}, so the ruby handler cannot run it. Use the native handler, which runs Sidekiq's own server"
        end

        # A patch counts if it replaces or wraps a method that Sidekiq defines.
        def unpatched(bypassed)
          (bypassed.instance_methods(false) + bypassed.private_instance_methods(false)).each do |name|
            next unless %i[retrieve_work queues_cmd acknowledge queue_name].include?(name) || bypassed == Sidekiq::JobRetry

            file, = bypassed.instance_method(name).source_location
            refuse("#{file} changes #{bypassed}##{name}") if file && !file.start_with?(GEM_DIRECTORY)
          end
        end

        # A capsule is a limit on its lists, which holds as long as the Queue stays within it.
        def capsules
          default = Server.options.default_capsule
          Server.options.capsules.each_value do |capsule|
            next if capsule == default || capsule.queues.none? { |list| served?(list) }

            if capsule.concurrency < CONCURRENCY
              raise Refusal, "the capsule #{capsule.name} limits its lists to #{capsule.concurrency} at a time, and the " \
                "Queue's concurrency is #{CONCURRENCY}. Give those lists a Queue of their own, or use the native handler"
            end
            refuse("the capsule #{capsule.name} has middleware of its own") if middleware(capsule) != middleware(default)
          end
        end

        def middleware(capsule)
          [capsule.server_middleware, capsule.client_middleware].map { |chain| chain.map(&:klass) }
        end

        def warn_of_unserved_lists
          lists = CAPSULES ? Server.options.capsules.values.flat_map(&:queues) : Server.options[:queues]
          unserved = lists.uniq.reject { |list| served?(list) }
          return if unserved.empty? || lists == ["default"]

          Sidekiq.logger.warn("The app's Sidekiq settings name lists that this Queue does not serve: #{unserved.join(", ")}")
        end

        def served?(list)
          (SETTINGS["lists"] & [list, "*"]).any?
        end
      end
    end
  end
end
