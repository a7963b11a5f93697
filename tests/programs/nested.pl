# Writes its own backtrace to the file that is named, as sonde should show it, and then sleeps there.
use strict;

sub rest {
    my ($file, $line, @frames) = (__FILE__, __LINE__ + 8);
    for (my $depth = 0; my @call = caller $depth; $depth++) {
        push @frames, qq(["$call[3]","$file",$line]);
        ($file, $line) = @call[1, 2];
    }
    open my $out, '>', $ARGV[0] or die;
    print $out '[', join(',', @frames, qq(["(main)","$file",$line])), ']';
    close $out; $| = 1; print "ready\n";
    sleep 3600;
}

package Shop::Basket {
    sub by_price {
        main::rest();
    }

    sub total {
        my @sorted = sort by_price 1, 2;
        return @sorted;
    }
}

sub spin {
    my $depth = shift;
    return $depth ? spin($depth - 1) + 1 : length 'x' x 100;
}

if ($ARGV[0] eq 'spin') {
    $| = 1; print "ready\n";
    while (1) { spin(8); select undef, undef, undef, 0.00002 }
}
my $run = sub {
    my $total = Shop::Basket::total();
};
eval {
    my $result = $run->();
};
