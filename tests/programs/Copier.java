// JDK 8+. Prints "ready", then the thread "copier" spends its time in the JVM's routine that copies
// longs, and "waiter" waits for the monitor that it holds. Run it with -Xbatch.
public class Copier {
    static final long[] FROM = new long[1 << 16], TO = new long[1 << 16];
    static volatile boolean warm;

    static void copy(int count) {
        System.arraycopy(FROM, 0, TO, 0, count);
    }

    static synchronized void copyForEver() {
        for (int i = 0; i < 20_000; i++) {
            copy(i & 255);
        }
        warm = true;
        while (true) {
            copy(FROM.length);
        }
    }

    static synchronized void queueUp() {}

    public static void main(String[] args) throws InterruptedException {
        Thread waiter = new Thread(Copier::queueUp, "waiter");
        new Thread(Copier::copyForEver, "copier").start();
        while (!warm) {
            Thread.sleep(2);
        }
        waiter.start();
        while (waiter.getState() != Thread.State.BLOCKED) {
            Thread.sleep(2);
        }
        System.out.println("ready");
    }
}
