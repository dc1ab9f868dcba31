# frozen_string_literal: true

module Drover
  # Connections keeps forks from sharing those that the app opened as it loaded. Two processes on one
  # connection read each other's replies, and not every client notices that it has been forked.
  module Connections
    class << self
      # The parent has no use for them, and SQLite must not be open across a fork.
      def close_databases
        ::Sequel::DATABASES.each(&:disconnect) if defined?(::Sequel::DATABASES)
        return unless defined?(::ActiveRecord::Base) && !::ActiveRecord.autoload?(:Base)

        ObjectSpace.each_object(::ActiveRecord::ConnectionAdapters::ConnectionPool) do |pool|
          pool.disconnect! unless pool.respond_to?(:discarded?) && pool.discarded?
        end
      end

      # The inode of each connection to a server, by its descriptor. The log may be one, and is meant to be shared.
      def open
        logs = [1, 2].map { |fd| inode(fd) }
        descriptors = Dir.children("/dev/fd").map(&:to_i)
        descriptors.map { |fd| [fd, inode(fd)] }.select { |_, inode| inode && !logs.include?(inode) }.to_h
      end

      # Makes each look to the fork as if its server had hung up, at which a client connects again.
      # The server notices nothing. One that a client has already replaced is left alone.
      def cut(connections)
        connections.each do |fd, inherited|
          next unless inode(fd) == inherited

          dead, peer = Socket.pair(:UNIX, :STREAM)
          peer.close
          borrow(fd).reopen(dead).autoclose = false
          dead.close
        end
      end

      private

      # Nil for anything but a connection. A pair of sockets has no address, and stays within the app.
      def inode(fd)
        return unless File.socket?("/dev/fd/#{fd}")

        socket = borrow(fd)
        peer = socket.remote_address
        socket.stat.ino if peer.socktype == Socket::SOCK_STREAM && (peer.ip? || !peer.unix_path.empty?)
      rescue SystemCallError, SocketError, ArgumentError
        nil
      end

      def borrow(fd)
        Socket.for_fd(fd).tap { |socket| socket.autoclose = false }
      end
    end
  end
end
