<?php

declare(strict_types=1);

// This runs before the other scripts, whose classes extend Laravel's.

define('LARAVEL_START', microtime(true));

$droverChannel = new Drover\Channel($droverRequests);
$droverSettings = $droverChannel->receive();
$droverProcess = getmypid();
Drover\FatalError::reportTo(static function (string $message) use ($droverChannel, $droverProcess): void {
    // A process that a job has forked does not speak for it.
    if (getmypid() === $droverProcess) {
        $droverChannel->send('fatal', ['message' => $message]);
    }
});

// Packages such as Telescope and Sentry tell a worker by its command line.
$_SERVER['argv'] = $argv = ['artisan', 'queue:work', ...$droverSettings['arguments']];
$_SERVER['argc'] = $argc = count($argv);

try {
    $droverRoot = realpath($droverSettings['directory']) ?: $droverSettings['directory'];
    foreach (['vendor/autoload.php', 'bootstrap/app.php'] as $droverFile) {
        if (!is_file("$droverRoot/$droverFile")) {
            throw new RuntimeException("$droverRoot has no $droverFile: set handler.laravel.directory to the one that holds artisan");
        }
    }
    require "$droverRoot/vendor/autoload.php";
    $app = require "$droverRoot/bootstrap/app.php";
    $app->make(Illuminate\Contracts\Console\Kernel::class)->bootstrap();
} catch (Throwable $droverError) {
    $droverChannel->send('fatal', ['message' => substr((string) $droverError, 0, Drover\Reply::MAX_MESSAGE_BYTES)]);
    exit(1);
}
