// Goroutines in every kind of wait and trouble. The argument picks which.
package main

// void c_rest(void);
// void c_call_back(int depth);
// void c_spin(void);
// int read_field(void);
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

type account struct {
	balance int
	mu      sync.Mutex
}

var (
	ledger  sync.Mutex
	table   sync.RWMutex
	crew    sync.WaitGroup
	jobs    = make(chan string)
	full    = make(chan int, 2)
	quit    = make(chan struct{})
	started sync.WaitGroup
)

func take[T any](from chan T) T { return <-from }
func inlined()                  { take(jobs) }

func receiver()   { inlined() }
func sender()     { full <- 3 }
func selector()   { selectFrom(jobs) }
func nilSender()  { var none chan int; none <- 1 }
func sleeper()    { time.Sleep(time.Hour) }
func crewWaiter() { crew.Wait() }
func locker()     { ledger.Lock() }
func inC()        { C.c_rest() }
func calledBack() { C.c_call_back(1) }

func selectFrom(from chan string) {
	select {
	case <-from:
	case <-quit:
	}
}

//export goCallback
func goCallback(depth C.int) {
	if depth > 0 {
		C.c_call_back(depth - 1)
	}
	<-quit
}

func holder() {
	ledger.Lock()
	defer ledger.Unlock()
	started.Done()
	<-quit
}

func condWaiter(cond *sync.Cond) {
	cond.L.Lock()
	cond.Wait()
}

func pipeReader(pipe *os.File) { pipe.Read(make([]byte, 1)) }

func descend(depth int) int {
	if depth == 0 {
		return len(<-jobs)
	}
	return descend(depth-1) + 1
}

var pipeEnd *os.File

func waits() {
	pipe, end, _ := os.Pipe()
	pipeEnd = end
	raw, _ := pipe.SyscallConn()
	raw.Control(func(fd uintptr) { fmt.Printf("crew %p\nledger %p\npipe %d\n", &crew, &ledger, fd) })
	full <- 1
	full <- 2
	crew.Add(1)
	started.Add(1)
	go holder()
	started.Wait()
	for i := 0; i < 3; i++ {
		go receiver() // starts the receivers
	}
	go sender()
	go selector()
	go nilSender()
	go sleeper()
	go crewWaiter()
	go locker()
	go condWaiter(sync.NewCond(new(sync.Mutex)))
	go pipeReader(pipe)
	go descend(30)
	go inC()
	go calledBack()
}

// Each of a pair takes its first lock before either takes its second.
func meet() {
	started.Done()
	started.Wait()
}

func (a *account) pay() {
	a.mu.Lock()
	defer a.mu.Unlock()
	meet()
	ledger.Lock()
	a.balance--
	ledger.Unlock()
}

func audit(accounts []*account) {
	for _, a := range accounts[:len(accounts)-1] {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	book(accounts[len(accounts)-1])
}

func book(a *account) {
	ledger.Lock()
	defer ledger.Unlock()
	meet()
	a.mu.Lock()
	defer a.mu.Unlock()
}

func latecomer(a *account) {
	started.Wait()
	a.mu.Lock()
}

//go:noinline
func lookUp() {
	table.RLock()
	defer table.RUnlock()
}

func reread() {
	table.RLock()
	defer table.RUnlock()
	started.Done()
	awaitWriter()
	lookUp()
}

//go:noinline
func awaitWriter() {
	for table.TryRLock() {
		table.RUnlock()
		runtime.Gosched()
	}
}

func rewrite() {
	started.Wait()
	table.Lock()
}

//go:noinline
func withoutDefer(first, second *account) {
	first.mu.Lock()
	meet()
	second.mu.Lock()
	second.mu.Unlock()
	first.mu.Unlock()
}

// Its deferred Unlock is pending while another goroutine has the lock.
func lender(lent chan bool) {
	ledger.Lock()
	defer ledger.Unlock()
	ledger.Unlock()
	lent <- true
	<-lent
	takeBack()
}

//go:noinline
func takeBack() { ledger.Lock() }

func borrower(lent chan bool) {
	<-lent
	ledger.Lock()
	lent <- true
}

//go:noinline
func report(results chan int) { results <- 1 }

//go:noinline
func forgotten(results chan int) { <-results }

//go:noinline
func patient(results chan int) { results <- 2 }

var awaited []chan int

func leaks() {
	for i := 0; i < 300; i++ {
		go report(make(chan int))
		go forgotten(make(chan int))
		awaited = append(awaited, make(chan int))
		go patient(awaited[i])
	}
}

// Locks are always taken in one order, at depths that make stacks grow and shrink.
//
//go:noinline
func transfer(accounts []account, depth int) {
	if depth > 0 {
		transfer(accounts, depth-1)
		return
	}
	accounts[0].mu.Lock()
	defer accounts[0].mu.Unlock()
	if len(accounts) > 1 {
		transfer(accounts[1:], 0)
	}
	runtime.Gosched()
}

func churn() {
	accounts := make([]account, 3)
	for i := 0; i < 40; i++ {
		go func(i int) {
			for round := 0; ; round++ {
				transfer(accounts[i%3:], round%200)
			}
		}(i)
	}
}

//go:noinline
func worker(jobs chan int, depth int) {
	if depth > 0 {
		worker(jobs, depth-1)
		return
	}
	<-jobs
}

// Neighbours differ in depth, so a stack given to the wrong goroutine shows.
func crowd(count, depths int) {
	jobs := make(chan int)
	for i := 0; i < count; i++ {
		go worker(jobs, i%depths)
	}
}

//go:noinline
func lookup() int { return int(C.read_field()) }

func spinInC() { C.c_spin() }

func main() {
	a, b := new(account), new(account)
	switch os.Args[1] {
	case "waits":
		waits()
	case "cycle":
		started.Add(2)
		go a.pay()
		go audit([]*account{b, a})
		go latecomer(b)
	case "reread":
		started.Add(1)
		go reread()
		go rewrite()
	case "plain":
		started.Add(2)
		go withoutDefer(a, b)
		go withoutDefer(b, a)
	case "lent":
		lent := make(chan bool)
		go lender(lent)
		go borrower(lent)
	case "leaks":
		leaks()
	case "crowd":
		crowd(10000, 7)
	case "million":
		crowd(1000100, 1)
	case "churn":
		churn()
	case "spin":
		go spinInC()
	case "fault":
		fmt.Println(lookup())
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
