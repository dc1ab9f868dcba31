FROM debian:bookworm
# A real app starts from a php image and runs `composer install`, in place of this and of autoload.php.
RUN dpkg -s php-laravel-framework php-redis >/dev/null || { apt-get update && apt-get install -y --no-install-recommends php-cli php-laravel-framework php-redis; }
WORKDIR /app
COPY autoload.php vendor/
COPY artisan ./
COPY app app
COPY bootstrap bootstrap
COPY config config
RUN mkdir bootstrap/cache && php artisan --version
USER 1000:1000
