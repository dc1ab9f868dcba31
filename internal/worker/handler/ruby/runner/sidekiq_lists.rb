# frozen_string_literal: true

module Drover
  module Server
    # Lists makes Sidekiq's settings name the Queue's lists and concurrency, as -q and -c would.
    module Lists
      PATTERNS = SETTINGS["lists"].map { |name| [name, /\A#{name.split("*", -1).map { |part| Regexp.escape(part) }.join(".*")}\z/m] }.to_h

      @asked = []
      @adopted = []
      @dropped = []

      class << self
        def served?(list)
          PATTERNS.each_value.any? { |pattern| pattern.match?(list) }
        end

        # Whether the Queue names the list itself, and not by a pattern.
        def named?(list)
          SETTINGS["lists"].include?(list)
        end

        # The lists that the app's own settings have named so far.
        def asked
          @asked | (configured - @adopted)
        end

        # Gems know no patterns, so each stands for the lists that fit it among those known.
        def adopt(known = [])
          @asked = asked
          weights = PATTERNS.flat_map do |name, pattern|
            lists = name.include?("*") ? (@asked | known).grep(pattern).reject { |list| named?(list) } : [name]
            lists.map { |list| [list, SETTINGS["weights"][name]] }
          end
          configure(weights.uniq(&:first))
        end

        # Other capsules give way to the Queue. Their lists are either the Queue's or another Queue's.
        def adopt_for_startup
          OwnLists.claim(asked.select { |list| OwnLists.named_after_host?(list) })
          adopt(SETTINGS["lists"].join.include?("*") ? known_to_redis | ["default"] : [])
          drop_capsules
        end

        def adopt_for_launch
          OwnLists.claim(asked - @asked - lists_of(@dropped))
          configure(@weights)
          drop_capsules
        end

        private

        # The worker finds the lists for itself, so it can run jobs without these.
        def known_to_redis
          Sidekiq.redis { |redis| redis.smembers("queues") }.sort
        rescue => e
          Sidekiq.logger.warn("Gems see only the lists that the app names, since Redis did not give the others: #{e.message}")
          []
        end

        def configured
          (CAPSULES ? Server.options.capsules.values.flat_map(&:queues) : Server.options[:queues]).map(&:to_s)
        end

        def lists_of(capsule_names)
          CAPSULES ? Server.options.capsules.values_at(*capsule_names).compact.flat_map(&:queues) : []
        end

        def configure(weights)
          @weights = weights
          @adopted |= weights.map(&:first)
          options = Server.options
          options[:concurrency] = CONCURRENCY
          if CAPSULES
            options.concurrency = CONCURRENCY
            options.queues = options[:queues] = weights.map { |list, weight| weight ? [list, weight] : list }
          else
            options[:queues] = weights.flat_map { |list, weight| [list] * (weight || 1) }
            options[:strict] = SETTINGS["weights"].empty?
          end
        end

        def drop_capsules
          return unless CAPSULES

          others = Server.options.capsules.reject { |name, capsule| name == "default" || OwnLists.capsule?(capsule) }
          @dropped |= others.keys
          others.each_key { |name| Server.options.capsules.delete(name) }
        end
      end
    end
  end
end
