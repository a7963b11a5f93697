// JDK 8+. A healthy service, with a thread in each of the ways that one waits for work. Prints "ready".
// Once the file "load" exists, its own clients send it requests without a pause; it prints "loaded".
import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.io.InputStream;
import java.net.*;
import java.nio.channels.AsynchronousChannelGroup;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.*;

public class Service {
    static ExecutorService pool(String name, int threads) {
        return Executors.newFixedThreadPool(threads, worker -> new Thread(worker, name));
    }

    static void fetch(URL url) throws Exception {
        try (InputStream body = url.openConnection(Proxy.NO_PROXY).getInputStream()) {
            while (body.read() >= 0) {}
        }
    }

    static void keepAlive(String name, ServerSocket listener, int timeout) throws Exception {
        KEPT.add(new Socket(listener.getInetAddress(), listener.getLocalPort()));
        Socket connection = listener.accept();
        connection.setSoTimeout(timeout);
        pool(name, 1).submit(() -> connection.getInputStream().read());
    }

    static final BlockingQueue<Object> KEPT = new LinkedBlockingQueue<>();

    public static void main(String[] args) throws Exception {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        HttpServer server = HttpServer.create(new InetSocketAddress(loopback, 0), 0);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, 2);
            exchange.getResponseBody().write("ok".getBytes());
            exchange.close();
        });
        server.setExecutor(pool("handler", 3));
        server.start();
        URL url = URI.create("http://127.0.0.1:" + server.getAddress().getPort()).toURL();
        fetch(url);

        ServerSocket listener = new ServerSocket(0, 8, loopback);
        keepAlive("connection", listener, 0);
        keepAlive("timed-connection", listener, 3_600_000);
        pool("acceptor", 1).submit(() -> listener.accept());
        pool("consumer", 1).submit(() -> new LinkedBlockingQueue<>().take());
        KEPT.add(AsynchronousChannelGroup.withThreadPool(pool("channels", 2)));
        KEPT.add(new ProcessBuilder("cat").start());
        CompletableFuture.runAsync(() -> {}, new ForkJoinPool(1)).get();
        new Timer("timer").schedule(new TimerTask() { public void run() {} }, 3_600_000);
        new Thread(() -> {
            try {
                new CountDownLatch(1).await(1, TimeUnit.HOURS);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }, "housekeeper").start();

        ScheduledExecutorService scheduler = Executors.newScheduledThreadPool(2);
        scheduler.scheduleWithFixedDelay(() -> {
            if (!new File("load").delete()) {
                return;
            }
            for (int i = 0; i < 2; i++) {
                pool("client", 1).submit(() -> {
                    while (true) {
                        fetch(url);
                    }
                });
            }
            System.out.println("loaded");
        }, 0, 200, TimeUnit.MILLISECONDS);
        System.out.println("ready");
        new CountDownLatch(1).await();
    }
}
