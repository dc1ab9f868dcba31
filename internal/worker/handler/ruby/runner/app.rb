# frozen_string_literal: true

module Drover
  # App turns the Queue's settings into what loading the application takes.
  module App
    # The options by which an app could choose another Redis than the Queue's.
    ADDRESS = %i[url host port path db username password sentinels sentinel_password name master_name role ssl].freeze

    class << self
      # The file or Rails directory to load, or nil if the Queue names none.
      def path
        return unless (given = SETTINGS["require"])

        path = File.expand_path(given)
        raise Refusal, "handler.ruby.require names #{path}, which does not exist" unless File.exist?(path)

        # Sidekiq sets up the Rails reloader only when it is given the directory.
        root = path.delete_suffix("/config/environment.rb")
        rails?(root) ? root : path
      end

      def rails?(directory)
        File.exist?("#{directory}/config/application.rb")
      end

      def missing
        Refusal.new("there is no Rails app in #{path || Dir.pwd}: set handler.ruby.require to the file that loads your jobs")
      end

      def require_gem(feature, needed_for)
        require feature
      rescue LoadError => e
        raise Refusal, "#{needed_for}, which the app's Ruby cannot load: #{e.message}"
      end

      # The app's own client options, pointed at the Queue's Redis.
      def redis_options(own = {})
        options = own.to_h.transform_keys(&:to_sym).reject { |key, _| ADDRESS.include?(key) }
        options.merge!(JSON.parse(JSON.generate(SETTINGS["redis"]), symbolize_names: true))
        options[:role] = :master if options[:sentinels]
        return options unless SETTINGS["tls"]

        Drover.import("redis_tls") unless defined?(RedisTLS)
        options.merge!(RedisTLS.options(options[:ssl_params]))
      end

      def check_namespace(namespace)
        return if namespace.to_s == SETTINGS["prefix"]

        Findings.refuse("the app keeps its jobs under the Redis namespace #{namespace.to_s.inspect}, " \
          "but the Queue's redis.prefix is #{SETTINGS["prefix"].inspect}", "Set redis.prefix to the app's namespace")
      end
    end
  end
end
