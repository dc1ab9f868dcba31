<?php

declare(strict_types=1);

return [
    'redis' => [
        'client' => 'phpredis',
        'options' => ['prefix' => 'shop_database_'],
        'default' => ['url' => env('REDIS_URL', 'redis://localhost:6379')],
    ],
];
