FROM php:8.2-cli
# The stock worker needs pcntl, and the php handler is much faster with it.
RUN php --ri pcntl >/dev/null || docker-php-ext-install pcntl
WORKDIR /app
COPY bootstrap.php ./
COPY src src
# A real app runs `composer install` in place of this.
COPY stand-in stand-in
USER 1000:1000
