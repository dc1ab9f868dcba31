<?php

// The app's APP_INCLUDE. It knows nothing of Drover.

declare(strict_types=1);

if (!class_exists('Resque')) {
    require_once __DIR__ . '/stand-in/Resque.php';
}

spl_autoload_register(static function (string $class): void {
    if (is_file(__DIR__ . "/src/$class.php")) {
        require __DIR__ . "/src/$class.php";
    }
});

Resque_Event::listen('onFailure', static function (Throwable $error, Resque_Job $job): void {
    echo "{$job->payload['class']} failed: {$error->getMessage()}\n";
    Resque::redis()->incr('shop:alerts');
});
