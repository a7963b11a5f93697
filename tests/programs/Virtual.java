// JDK 21+: java Virtual FIFO. Prints "ready" once three virtual threads have started a read of the
// FIFO, which keeps them mounted, under 100 calls of descend: one that never parked, one that parked
// down there, and one that did so in compiled code. Run it with -Xbatch and three carriers.
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.concurrent.Semaphore;

public class Virtual {
    static final Semaphore READING = new Semaphore(0);
    static RandomAccessFile fifo;

    // So many arguments that compiled code passes some on the stack.
    static int descend(int depth, boolean park, int bytes, long a, long b, long c, long d, long e)
            throws IOException {
        if (depth > 1) {
            return descend(depth - 1, park, bytes, b, c, d, e, a) + 1; // the descent
        }
        if (park) {
            Thread.yield();
        }
        READING.release(bytes);
        return fifo.read(new byte[1], 0, bytes); // the read
    }

    static void go(int rehearsals, boolean park) {
        try {
            for (int left = rehearsals; left >= 0; left--) {
                descend(100, park, left == 0 ? 1 : 0, 0, 0, 0, 0, 0);
            }
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    static void neverParked() {
        go(0, false);
    }

    static void parkedBefore() {
        go(0, true);
    }

    static void parkedCompiled() {
        go(3000, true);
    }

    public static void main(String[] args) throws Exception {
        fifo = new RandomAccessFile(args[0], "rw");
        for (Runnable task : new Runnable[] {
                Virtual::neverParked, Virtual::parkedBefore, Virtual::parkedCompiled }) {
            Thread.startVirtualThread(task);
            READING.acquire();
        }
        // So that the objects have moved, and ZGC has left references to their old places.
        System.gc();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
