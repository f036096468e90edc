; value / 2^shift under each rule, in 66 bits, where nothing overflows.
; The RTL looks at the bits that a shift drops. These add an offset and then take the floor, or work on the size.
(define-sort Wide () (_ BitVec 66))
(define-fun one () Wide (_ bv1 66))
(define-fun is_negative ((v Wide)) Bool (bvslt v (_ bv0 66)))
(define-fun half ((n Wide)) Wide (bvlshr (bvshl one n) one))
(define-fun floor ((v Wide) (n Wide)) Wide (bvashr v n))
(define-fun half_up ((v Wide) (n Wide)) Wide (floor (bvadd v (half n)) n))
(define-fun toward_zero ((v Wide) (n Wide)) Wide (ite (is_negative v) (bvneg (floor (bvneg v) n)) (floor v n)))
(define-fun half_away ((v Wide) (n Wide)) Wide (ite (is_negative v) (bvneg (half_up (bvneg v) n)) (half_up v n)))
(define-fun is_tie ((v Wide) (n Wide)) Bool
  (and (distinct n (_ bv0 66)) (= (bvshl (half_up v n) n) (bvadd v (half n)))))
(define-fun half_even ((v Wide) (n Wide)) Wide (ite (is_tie v n) (bvand (half_up v n) (bvnot one)) (half_up v n)))
(define-fun double ((v Wide) (n Wide)) Wide
  (ite (bvule n (_ bv31 66)) (half_up v n) (half_away (half_up v (_ bv31 66)) (bvsub n (_ bv31 66)))))

(define-fun clamp ((v Wide) (least Wide) (most Wide)) Wide (ite (bvslt v least) least (ite (bvsgt v most) most v)))
(define-fun to_int32 ((v Wide)) (_ BitVec 32)
  ((_ extract 31 0) (clamp v (bvneg (_ bv2147483648 66)) (_ bv2147483647 66))))
(define-fun wide ((v (_ BitVec 64))) Wide ((_ sign_extend 2) v))
(define-fun places ((n (_ BitVec 6))) Wide ((_ zero_extend 60) n))
(define-fun limit ((v (_ BitVec 9))) Wide ((_ sign_extend 57) v))

; At most 2^62 in size, as every product of two int32 is.
(define-fun is_product ((v Wide)) Bool
  (let ((most (bvshl one (_ bv62 66)))) (and (bvsle (bvneg most) v) (bvsle v most))))
