# frozen_string_literal: true

require "securerandom"

module Drover
  # OtherRedis notices an app that is set up for another Redis than the Queue's. Its other
  # processes would enqueue jobs there, and no worker would run them.
  module OtherRedis
    REMEDY = "Point the Queue and the app at the same server and database"

    class << self
      # Two addresses can be one server, so this writes a key through one connection and looks for it through the other.
      # A block is given the app's connection, and says whether the app really keeps its jobs there.
      def check(address, queues_connection, apps_connection)
        return if same?(queues_connection, apps_connection)

        cause = "the app names #{address}, which is not the Queue's Redis and database"
        if !block_given? || yield(apps_connection)
          Findings.refuse("#{cause}, so jobs enqueued there would never run", REMEDY)
        else
          Findings.warn("#{cause} and has no jobs; this process uses the Queue's", "#{REMEDY}, unless that one is only for other data")
        end
      rescue => e
        unknown(address, e)
      end

      def unknown(address, error)
        Findings.warn("the app names #{address}, which could not be compared with the Queue's Redis (#{error.class}); " \
          "this process uses the Queue's", "#{REMEDY}, or jobs enqueued there will not run")
      end

      private

      def same?(ours, theirs)
        key = "drover:probe:#{SecureRandom.hex(8)}"
        ours.set(key, "1", ex: 60)
        begin
          !theirs.get(key).nil?
        ensure
          ours.del(key)
        end
      end
    end
  end
end
