// JDK 17+. A pool with nothing to do, and a main thread that joins a sleeper. Prints "ready".
import java.util.concurrent.Executors;

public class Idle {
    public static void main(String[] args) throws Exception {
        Executors.newFixedThreadPool(2).submit(() -> {}).get();
        Thread sleeper = new Thread(() -> {
            try {
                Thread.sleep(3_600_000);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        });
        sleeper.start();
        System.out.println("ready");
        sleeper.join();
    }
}
