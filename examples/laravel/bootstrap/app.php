<?php

declare(strict_types=1);

use Illuminate\Contracts\Console\Kernel;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Foundation\Application;
use Illuminate\Support\Facades\Artisan;

$app = new Application(dirname(__DIR__));
$app->singleton(Kernel::class, Illuminate\Foundation\Console\Kernel::class);
$app->singleton(ExceptionHandler::class, Illuminate\Foundation\Exceptions\Handler::class);

$app->booted(function (): void {
    Artisan::command('order {number} {--delay=0}', function (int $number): void {
        App\Jobs\ChargeCard::dispatch($number)->delay((int) $this->option('delay'));
    });
    Artisan::command('report {pages}', function (int $pages): void {
        App\Jobs\BuildReport::dispatch($pages);
    });
});

return $app;
