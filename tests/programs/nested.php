<?php
// Writes its own backtrace to the file that is named, as sonde should show it, and then sleeps there.
namespace Shop;

function rest($path) {
    $frames = []; $place = [__FILE__, __LINE__ + 7];
    foreach (debug_backtrace() as $call) {
        $name = isset($call['class']) ? "$call[class]::$call[function]" : $call['function'];
        if ($place) $frames[] = [$name, ...$place];
        $place = isset($call['file']) ? [$call['file'], $call['line']] : null;
    }
    $frames[] = ['{main}', ...$place]; file_put_contents($path, json_encode($frames)); echo "ready\n";
    sleep(3600);
}

class Basket {
    function total($path) {
        return array_map(function () use ($path) { rest($path); }, [1]);
    }

    static function each($path) {
        yield (new Basket)->total($path);
    }
}

function spin($depth) {
    return $depth ? spin($depth - 1) + 1 : strlen(str_repeat('x', 100));
}

if ($argv[1] == 'spin') {
    echo "ready\n";
    for (;;) { spin(8); usleep(20); }
}
foreach (Basket::each($argv[1]) as $total);
