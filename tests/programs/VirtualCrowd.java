// JDK 21+: java VirtualCrowd COUNT [busy]. Prints "ready" once that many virtual threads have started.
// Six calls deep, half wait for work and half sleep. Busy, they all take two locks in turn without
// end, always in one order, and make garbage.
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;

public class VirtualCrowd {
    static final BlockingQueue<Integer> JOBS = new LinkedBlockingQueue<>();
    static final ReentrantLock OUTER = new ReentrantLock(), INNER = new ReentrantLock();
    static volatile Object garbage;

    static void toil() throws InterruptedException {
        while (true) {
            OUTER.lock();
            INNER.lock();
            OUTER.unlock();
            garbage = new byte[20_000];
            Thread.sleep(1);
            INNER.unlock();
        }
    }

    static Void serve(int depth, int kind, CountDownLatch started) throws InterruptedException {
        if (depth > 0) {
            return serve(depth - 1, kind, started);
        }
        started.countDown();
        switch (kind) {
            case 0 -> JOBS.take();
            case 1 -> Thread.sleep(3_600_000);
            default -> toil();
        }
        return null;
    }

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[0]);
        CountDownLatch started = new CountDownLatch(count);
        ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor();
        for (int i = 0; i < count; i++) {
            int kind = args.length > 1 ? 2 : i % 2;
            executor.submit(() -> serve(5, kind, started));
        }
        started.await();
        System.out.println("ready");
        Thread.sleep(3_600_000);
    }
}
